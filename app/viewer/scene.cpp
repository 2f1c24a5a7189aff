#include "app/viewer/scene.hpp"

#include <cmath>

#include "io/formats/open.hpp"
#include "io/volume/difference.hpp"
#include "reconstruction/correction/host_pass.hpp"

namespace tomonest::app {

GreyRange robust_range(std::vector<float> values) {
  std::erase_if(values, [](float value) { return !std::isfinite(value); });
  if (values.empty()) return {};
  for (const double tail : {0.005, 0.0}) {
    const GreyRange range{quantile(values, tail), quantile(values, 1 - tail)};
    if (range.high > range.low) return range;
  }
  const double half = values[0] == 0 ? 1 : std::abs(values[0]);
  return {values[0] - half, values[0] + half};
}

Scene open_scene(const std::vector<std::string>& paths) {
  Scene scene;
  for (const std::string& path : paths) scene.volumes.push_back({io::open_volume(path), path});
  io::require_same_grid(scene.info(), scene.volumes.back().image->info(), false);
  for (int axis = 0; axis < 3; ++axis) scene.cursor[axis] = scene.info().size[axis] / 2;
  return scene;
}

}  // namespace tomonest::app
