#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>

#include "app/command.hpp"
#include "app/viewer/picture.hpp"
#include "app/viewer/window.hpp"

namespace tomonest::app {
namespace {

/// Runs the viewer until it is closed. Returns why it could not open a window, or nothing.
std::string show_in_window(const Scene& scene) {
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr && *std::getenv(name) != '\0'; };
  if (!is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY")) return "there is no display";
  std::vector<std::string> words =
      window_command_line(fs::read_symlink("/proc/self/exe").replace_filename("tomonest-view"), scene);
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  pid_t child = 0;
  if (posix_spawn(&child, pointers[0], nullptr, nullptr, pointers.data(), environ) != 0)
    return "the viewer, " + words[0] + ", is not installed";
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status == 0 ? "" : "the viewer could not show a window";
}

class ViewCommand : public Command {
 public:
  ViewCommand() : Command("view", "Show three orthogonal slices, in a window or as a picture") {}

  void declare(Arguments& arguments) override {
    arguments.required("volume", volume_, "A volume, or a pattern of slices");
    arguments.option("other", other_, "A second volume, to switch to or to subtract");
    arguments.option("--png", png_, "Save a picture and open no window");
    arguments.list("--at", at_, 3, "The voxel that the slices pass through, as in 80,80,55; by default the middle");
    arguments.list("--range", range_, 2, "The values of black and white, as in 0,0.05; by default from the data");
    arguments.flag("-f,--force", force_, "Replace a grey picture");
    arguments.example("tomonest view volume.mha --png slices.png --range 0,0.02");
  }

  int run(Console& console) override {
    Scene scene = open_scene(other_.empty() ? std::vector{volume_} : std::vector{volume_, other_});
    if (!at_.empty()) {
      for (int axis = 0; axis < 3; ++axis) {
        if (at_[axis] < 0 || at_[axis] >= static_cast<double>(scene.info().size[axis])) {
          throw InputError(fmt::format("--at {} lies outside the volume of {}", fmt::join(at_, ","),
                                       fmt::join(scene.info().size, " x ")));
        }
        scene.cursor[axis] = static_cast<Index>(at_[axis]);
      }
    }
    if (!range_.empty()) {
      if (range_[0] >= range_[1]) throw InputError("--range takes the lower value first");
      scene.greys = {range_[0], range_[1]};
    }
    if (png_.empty()) {
      const std::string obstacle = show_in_window(scene);
      if (obstacle.empty()) {
        console.result({{"png", nullptr}}, "");
        return kDone;
      }
      png_ = unused_picture_name(volume_).string();
      console.warn(fmt::format("{}, so the slices go to {}", obstacle, png_));
    }
    require_free_picture(png_, scene, force_);
    save_picture(png_, other_.empty() ? Canvas(scene).draw() : draw_comparison(scene));
    console.result({{"png", png_}, {"at", scene.cursor}}, fmt::format("wrote {}\n", png_));
    return kDone;
  }

 private:
  std::string volume_, other_, png_;
  std::vector<double> at_, range_;
  bool force_ = false;
};

}  // namespace

std::unique_ptr<Command> make_view() { return std::make_unique<ViewCommand>(); }

}  // namespace tomonest::app
