#include "job/init.hpp"

#include "app/command.hpp"
#include "io/scanner/scanners.hpp"

namespace tomonest::app {
namespace {

class Init : public Command {
 public:
  Init() : Command("init", "Write a config from a scan's folder or a scanner's file") {}

  void declare(Arguments& arguments) override {
    arguments.required("path", path_, "A folder, or a scanner's file: " + io::scanner_files());
    arguments.option("-o,--output", output_, "The config to write");
    arguments.option("--set", assignments_, "Give a key's value, as in --set geometry.pixel_mm=0.2");
    arguments.flag("-f,--force", force_, "Replace an existing config");
    arguments.example("tomonest init my-scan -o scan.yaml");
  }

  int run(Console& console) override {
    const io::Draft draft = draft_config(path_, io::without_detours(output_), assignments_, console.observer());
    draft.guard.require_free(output_, force_);
    io::save_file(output_, draft.text());
    for (const std::string& warning : draft.warnings) console.warn(warning);
    const std::vector<std::string> unknown = draft.unknown_keys();
    std::string text = fmt::format("wrote {} from {}\n", output_, draft.origin);
    if (!draft.guessed_keys().empty()) text += fmt::format("guessed: {}\n", fmt::join(draft.guessed_keys(), ", "));
    if (unknown.empty()) {
      text += fmt::format("next: tomonest reconstruct {}\n", output_);
    } else {
      console.warn(
          fmt::format("the files do not tell {}; replace each FILL_IN in {}", fmt::join(unknown, ", "), output_));
    }
    console.result(
        {{"config", output_}, {"origin", draft.origin}, {"guessed", draft.guessed_keys()}, {"unknown", unknown}}, text);
    return kDone;
  }

 private:
  std::string path_;
  std::string output_ = "scan.yaml";
  std::vector<std::string> assignments_;
  bool force_ = false;
};

}  // namespace

std::unique_ptr<Command> make_init() { return std::make_unique<Init>(); }

}  // namespace tomonest::app
