#include "job/init/init.hpp"

#include <algorithm>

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
    std::vector<Written> all;
    const std::vector<io::ScanPart> parts = io::parts_of_stack(path_);
    if (parts.size() < 2) all.push_back(draft(parts.empty() ? fs::path(path_) : parts[0].log, "", console));
    for (std::size_t i = 0; parts.size() >= 2 && i < parts.size(); ++i)
      all.push_back(draft(parts[i].log, "_" + parts[i].number, console));

    std::string text;
    std::vector<std::string> configs;
    std::vector<std::string> volumes;
    for (const Written& written : all) {
      text += save(written, console);
      configs.push_back(written.config);
      volumes.push_back(written.volume);
    }
    if (all.size() > 1) text += fmt::format("then: tomonest stitch {} -o volume.mha\n", fmt::join(volumes, " "));
    // Each key once, whichever parts have it.
    const auto of_all = [&](auto keys_of) {
      std::vector<std::string> keys;
      for (const Written& written : all)
        std::ranges::copy_if((written.draft.*keys_of)(), std::back_inserter(keys),
                             [&](const std::string& key) { return std::ranges::count(keys, key) == 0; });
      return keys;
    };
    console.result({{"config", configs[0]},
                    {"configs", configs},
                    {"origin", all[0].draft.origin},
                    {"guessed", of_all(&io::Draft::guessed_keys)},
                    {"unknown", of_all(&io::Draft::unknown_keys)}},
                   text);
    return kDone;
  }

 private:
  struct Written {
    std::string config, volume;
    io::Draft draft;
  };

  /// `suffix` tells the parts of a stack apart.
  Written draft(const fs::path& scan, const std::string& suffix, Console& console) const {
    fs::path config = output_;
    config.replace_filename(config.stem().string() + suffix + config.extension().string());
    const std::string volume = "volume" + suffix + ".mha";
    Written written{.config = config.string(),
                    .volume = (config.parent_path() / volume).string(),
                    .draft = draft_config(scan, io::without_detours(config), assignments_, volume, console.observer())};
    written.draft.guard.require_free(config, force_);
    return written;
  }

  /// Returns what to tell the user.
  static std::string save(const Written& written, Console& console) {
    const io::Draft& draft = written.draft;
    io::save_file(written.config, draft.text());
    for (const std::string& warning : draft.warnings) console.warn(warning);
    const std::vector<std::string> unknown = draft.unknown_keys();
    std::string text = fmt::format("wrote {} from {}\n", written.config, draft.origin);
    if (!draft.guessed_keys().empty()) text += fmt::format("guessed: {}\n", fmt::join(draft.guessed_keys(), ", "));
    if (unknown.empty()) return text + fmt::format("next: tomonest reconstruct {}\n", written.config);
    console.warn(
        fmt::format("the files do not tell {}; replace each FILL_IN in {}", fmt::join(unknown, ", "), written.config));
    return text;
  }

  std::string path_;
  std::string output_ = "scan.yaml";
  std::vector<std::string> assignments_;
  bool force_ = false;
};

}  // namespace

std::unique_ptr<Command> make_init() { return std::make_unique<Init>(); }

}  // namespace tomonest::app
