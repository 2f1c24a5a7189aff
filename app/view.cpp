#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "app/command.hpp"
#include "app/viewer/picture.hpp"
#include "app/viewer/view_arguments.hpp"

namespace tomonest::app {
namespace {

/// Runs the window's program with this one's arguments, until it is closed. Returns why it showed nothing, if so.
std::string show_in_window(std::vector<std::string> words) {
  const fs::path program = fs::read_symlink("/proc/self/exe").replace_filename("tomonest-view");
  if (!fs::exists(program)) return "this build has no window (the .deb has one, and the wheel does not)";
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr && *std::getenv(name) != '\0'; };
  if (!is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY")) return "there is no display";
  words.insert(words.begin(), program.string());
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  pid_t child = 0;
  int status = posix_spawn(&child, pointers[0], nullptr, nullptr, pointers.data(), environ);
  if (status == 0) {
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  }
  return status == 0 ? "" : "the viewer could not show a window";
}

class ViewCommand : public Command {
 public:
  ViewCommand()
      : Command("view", "Show and measure a volume's slices or a scan's views, in a window or as a picture") {}

  void declare(Arguments& arguments) override { wanted_.declare(arguments); }

  int run(Console& console) override {
    const Style style = wanted_.style();
    std::string png = wanted_.png;
    const std::string obstacle = png.empty() ? show_in_window(console.options.words) : "";
    if (png.empty() && obstacle.empty()) {
      console.result({{"png", nullptr}}, "");
      return kDone;
    }
    // If bad input has ended the window's program, this names the cause.
    Scene scene = wanted_.open(console.observer());
    if (png.empty()) {
      png = unused_picture_name(wanted_.path).string();
      console.warn(fmt::format("{}, so the slices go to {}", obstacle, png));
    }
    require_free_picture(png, scene, wanted_.force);
    save_picture(png, wanted_.other.empty() ? Canvas(scene, style).draw() : draw_comparison(scene, style));
    console.result({{"png", png}, {"at", scene.cursor}}, fmt::format("wrote {}\n", png));
    return kDone;
  }

 private:
  ViewArguments wanted_;
};

}  // namespace

std::unique_ptr<Command> make_view() { return std::make_unique<ViewCommand>(); }

}  // namespace tomonest::app
