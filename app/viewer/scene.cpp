#include "app/viewer/scene.hpp"

#include "io/formats/open.hpp"
#include "io/volume/difference.hpp"

namespace tomonest::app {

Scene open_scene(const std::vector<std::string>& paths) {
  Scene scene;
  for (const std::string& path : paths) scene.volumes.push_back({io::open_volume(path), path});
  io::require_same_grid(scene.info(), scene.volumes.back().image->info(), false);
  for (int axis = 0; axis < 3; ++axis) scene.cursor[axis] = scene.info().size[axis] / 2;
  return scene;
}

}  // namespace tomonest::app
