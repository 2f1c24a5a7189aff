#include "app/viewer/scene.hpp"

#include <fmt/format.h>

#include "volume/difference.hpp"

namespace tomonest::app {

std::vector<int> Scene::normals() const {
  if (only) return {*only};
  return is_scan() ? std::vector{2, 1} : std::vector{2, 1, 0};
}

std::string Scene::axis_name(int axis) const {
  return (is_scan() ? std::array{"column", "row", "view"} : std::array{"x", "y", "z"}).at(axis);
}

std::string short_name(const std::string& name) {
  return name.size() > 50 ? "..." + name.substr(name.size() - 47) : name;
}

Scene scene_of(std::vector<NamedVolume> volumes) {
  Scene scene{.volumes = std::move(volumes)};
  if (scene.volumes.size() == 2) {
    NamedVolume difference{
        .image = difference_of(scene.volumes[0].image, scene.volumes[1].image),
        .name = fmt::format("{} minus {}", short_name(scene.volumes[0].name), short_name(scene.volumes[1].name))};
    scene.volumes.push_back(std::move(difference));
  }
  for (int axis = 0; axis < 3; ++axis) scene.cursor[axis] = scene.info().size[axis] / 2;
  return scene;
}

}  // namespace tomonest::app
