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

  void declare(Arguments& arguments) {
    arguments.required("config", path, "The scan's YAML config");
    arguments.option("--set", assignments, "Override a key, as in --set geometry.axis_column=511.5");
  }
  io::Document document() const { return io::load_document(path, assignments); }
  /// `more` are applied last.
  io::Config load(const std::vector<std::string>& more = {}) const {
    std::vector<std::string> all = assignments;
    all.insert(all.end(), more.begin(), more.end());
    return io::load_config(path, all);
  }
};

/// The assignment that sends the volume to `path`, which is taken from the working folder.
inline std::string output_assignment(const fs::path& path) {
  return "output.volume=" + io::Node::string(fs::absolute(path).string()).to_flow();
}

std::unique_ptr<Command> make_init();
std::unique_ptr<Command> make_check();
std::unique_ptr<Command> make_align();
std::unique_ptr<Command> make_preview();
std::unique_ptr<Command> make_reconstruct();
std::unique_ptr<Command> make_batch();
std::unique_ptr<Command> make_view();
std::unique_ptr<Command> make_measure();
std::unique_ptr<Command> make_diff();
std::unique_ptr<Command> make_convert();
std::unique_ptr<Command> make_compare();
std::unique_ptr<Command> make_stitch();
std::unique_ptr<Command> make_simulate();
std::unique_ptr<Command> make_project();
std::unique_ptr<Command> make_info();

}  // namespace tomonest::app
