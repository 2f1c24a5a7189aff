#include "app/viewer/view_arguments.hpp"

#include <fmt/format.h>

#include "io/formats/open.hpp"
#include "io/text/text_file.hpp"
#include "job/job.hpp"

namespace tomonest::app {
namespace {

Scene scene_of_scan(const ViewArguments& wanted, const Observer& observer) {
  if (!wanted.other.empty()) throw InputError("a config is shown alone; only volumes can be compared");
  const auto job = std::make_shared<const Job>(io::load_config(wanted.path, wanted.assignments), observer);
  Scene scene = scene_of({{line_integrals_of(job, observer), wanted.path}});
  for (Index view = 0; view < scene.info().size[2]; ++view) scene.view_numbers.push_back(job->source->number_of(view));
  return scene;
}

Scene scene_of_volumes(const ViewArguments& wanted) {
  if (!wanted.assignments.empty()) throw InputError("--set applies to a config, and not to a volume");
  std::vector<NamedVolume> volumes{{io::open_volume(wanted.path), wanted.path}};
  if (!wanted.other.empty()) volumes.push_back({io::open_volume(wanted.other), wanted.other});
  return scene_of(std::move(volumes));
}

/// `number` is as the user counts, and `flag` is where it stood.
Index index_along(const Scene& scene, int axis, double number, const std::string& flag) {
  for (Index i = 0; i < scene.info().size[axis]; ++i) {
    if (static_cast<double>(scene.number_of(axis, i)) == std::floor(number)) return i;
  }
  throw InputError(fmt::format("{} lies outside the {} of {}", flag, scene.is_scan() ? "chosen views" : "volume",
                               fmt::join(scene.info().size, " x ")));
}

}  // namespace

void ViewArguments::declare(Arguments& arguments) {
  arguments.required("volume", path, "A volume or a pattern of slices; or a config, for its corrected projections");
  arguments.option("other", other, "A second volume, to switch to or to subtract");
  arguments.option("--set", assignments, "Override a config's key");
  arguments.option("--png", png, "Save a picture and open no window");
  arguments.list("--at", at, 3, "The voxel that the slices pass through, as in 80,80,55; by default the middle");
  arguments.option("--range", range, "The values of black and white, as in 0,0.05; by default from the data");
  arguments.option("--axis", axis, "Show only the slice across x, y or z");
  arguments.option("--slice", slice, 0, kMaxViews, "The number of that slice; without --axis, across z");
  arguments.option("--size", size, "The picture's pixels, as in 1600,1200; one number makes it square");
  arguments.flag("--no-crosshair", no_crosshair, "Leave out the crosshair");
  arguments.flag("--no-labels", no_labels, "Leave out all text, the scale bar and the margins");
  arguments.flag("-f,--force", force, "Replace a grey picture");
  arguments.example("tomonest view volume.mha --png slices.png --range 0,0.02");
}

Style ViewArguments::style() const {
  Style chosen{.crosshair = !no_crosshair, .labels = !no_labels};
  if (size.empty()) return chosen;
  const std::vector<std::string_view> sides = io::split(size, size.find('x') != std::string::npos ? 'x' : ',');
  const auto pixels = [&](std::string_view word) {
    const double value = io::parse_number(word).value_or(0);
    if (sides.size() <= 2 && value >= Style::kLeastSide && value <= Style::kMostSide && value == std::floor(value))
      return static_cast<int>(value);
    throw InputError(fmt::format("--size takes WIDTH,HEIGHT, each from {} to {}, not '{}'", Style::kLeastSide,
                                 Style::kMostSide, size));
  };
  chosen.size = {pixels(sides.front()), pixels(sides.back())};
  return chosen;
}

Scene ViewArguments::open(const Observer& observer) const {
  Scene scene = io::is_config_name(path) ? scene_of_scan(*this, observer) : scene_of_volumes(*this);
  for (int i = 0; i < std::ssize(at); ++i)
    scene.cursor[i] = index_along(scene, i, at[i], fmt::format("--at {}", fmt::join(at, ",")));
  if (!axis.empty()) scene.only = static_cast<int>(choose("--axis", axis, {"x", "y", "z"}));
  if (slice >= 0) {
    scene.only = scene.only.value_or(2);
    scene.cursor[*scene.only] =
        index_along(scene, *scene.only, static_cast<double>(slice), fmt::format("--slice {}", slice));
  }
  scene.greys = range;
  return scene;
}

}  // namespace tomonest::app
