#pragma once

#include <fmt/format.h>

#include "app/arguments.hpp"
#include "app/console.hpp"
#include "io/config/config.hpp"
#include "job/failure.hpp"

namespace tomonest::app {

inline constexpr int kDone = 0;
inline constexpr int kVolumesDiffer = 1;
inline constexpr int kScanHasFaults = 1;

class Command {
 public:
  Command(std::string name, std::string summary) : name_(std::move(name)), summary_(std::move(summary)) {}
  virtual ~Command() = default;

  const std::string& name() const { return name_; }
  const std::string& summary() const { return summary_; }
  virtual void declare(Arguments& arguments) = 0;
  /// Returns the exit code. Failures are thrown.
  virtual int run(Console& console) = 0;
  /// Called after a failure has been reported.
  virtual void abandon(int /*exit_code*/) {}

 private:
  std::string name_, summary_;
};

/// CONFIG and --set, which several commands take.
struct ConfigArguments {
  std::string path;
  std::vector<std::string> assignments;
  std::vector<std::string> accepted;
  bool as_given = false;

  void declare(Arguments& arguments) {
    arguments.required("config", path, "The scan's YAML config");
    arguments.option("--set", assignments, "Override a key, as in --set geometry.axis_column=511.5");
  }
  /// For the commands that cure a scan.
  void declare_inspection(Arguments& arguments) {
    arguments.option("--accept", accepted, "Kinds of finding, or all, that do not withhold the volume");
    arguments.flag("--as-given", as_given, "Cure nothing, and accept all findings");
  }

  io::Document document() const {
    io::Document document = io::load_document(path, assignments);
    io::relax_inspection(document, accepted, as_given);
    return document;
  }
  /// `more` are applied last.
  io::Config load(const std::vector<std::string>& more = {}) const {
    io::Document all = document();
    for (const std::string& assignment : more) all.apply(assignment);
    return io::Config(std::move(all));
  }
};

/// The assignment that sends the volume to `path`, which is taken from the working folder.
inline std::string output_assignment(const fs::path& path) {
  return "output.volume=" + io::Node::string(fs::absolute(path).string()).to_flow();
}

/// Each is defined in the file of its command.
using MakeCommand = std::unique_ptr<Command>();
MakeCommand make_init, make_check, make_align, make_preview, make_reconstruct, make_batch, make_view, make_measure,
    make_diff, make_convert, make_compare, make_stitch, make_simulate, make_project, make_info;

}  // namespace tomonest::app
