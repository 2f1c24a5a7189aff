#include "job/batch/batch.hpp"

#include "app/command.hpp"

namespace tomonest::app {
namespace {

std::string describe(const Json& scan) {
  std::string text = fmt::format("{:<8} {}", scan.value("status", ""), scan.value("name", ""));
  if (scan["status"] == "done") text += fmt::format(", {:.2f} s", scan.value("seconds", 0.0));
  for (const Json& cure : scan["cures"]) text += ", cured " + cure.value("kind", "");
  for (const Json& finding : scan["findings"]) text += ", " + finding.value("kind", "");
  return text + "\n";
}

class BatchCommand : public Command {
 public:
  BatchCommand()
      : Command("batch", "Reconstruct many scans or time points by one config, and write a page of results") {}

  void declare(Arguments& arguments) override {
    config_.declare(arguments);
    config_.declare_inspection(arguments);
    arguments.rest("scans", scans_, "Folders or files; with none, the time points of the config's own scan");
    arguments.option("-o,--output", folder_, "The folder for the volumes, index.html and batch.json");
    arguments.option("--views-each", batch_.views_each, 1, kMaxViews, "Make a time point of every so many views");
    arguments.flag("--one-range", batch_.one_range, "Find one range of greys for all scans");
    arguments.flag("--strict", batch_.strict, "Let a scan with a finding fail");
    arguments.flag("-f,--force", batch_.force, "Replace volumes that other settings or inputs have made");
    arguments.example("tomonest batch scan.yaml samples/* -o results");
  }

  int run(Console& console) override {
    batch_.config = config_.document();
    // A shell's * names the config too, and on a second run the results.
    for (const fs::path scan : scans_) {
      const auto is = [&](const fs::path& other) { return io::without_detours(scan) == io::without_detours(other); };
      if (scans_.size() == 1 || (!is(folder_) && !is(config_.path))) batch_.scans.push_back(scan);
    }
    batch_.folder = folder_;
    const Json report = run_batch(batch_, console.observer());
    std::string text;
    int exit_code = kDone;
    for (const Json& scan : report["scans"]) {
      text += describe(scan);
      exit_code = std::max(exit_code, scan.value("exit_code", kDone));
    }
    console.result(report, text + fmt::format("wrote    {}: {} of {} scans to look at\n", report.value("page", ""),
                                              report["flagged"].size(), report["scans"].size()));
    return exit_code;
  }

 private:
  ConfigArguments config_;
  std::vector<std::string> scans_;
  std::string folder_ = "batch";
  Batch batch_;
};

}  // namespace

std::unique_ptr<Command> make_batch() { return std::make_unique<BatchCommand>(); }

}  // namespace tomonest::app
