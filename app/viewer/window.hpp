#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "app/viewer/scene.hpp"

// How `tomonest view` hands a scene to the window's own executable.
namespace tomonest::app {

/// PROGRAM X Y Z LOW HIGH VOLUME [OTHER]. Equal LOW and HIGH leave the grey range to the data.
inline std::vector<std::string> window_command_line(const fs::path& program, const Scene& scene) {
  std::vector<std::string> words{program.string()};
  for (const Index index : scene.cursor) words.push_back(std::to_string(index));
  const GreyRange greys = scene.greys.value_or(GreyRange{0, 0});
  for (const double value : {greys.low, greys.high}) words.push_back(fmt::format("{}", value));
  for (const NamedVolume& volume : scene.volumes) words.push_back(volume.name);
  return words;
}

inline Scene scene_from_command_line(const std::vector<std::string>& words) {
  if (words.size() != 7 && words.size() != 8)
    throw std::runtime_error("run this through: tomonest view VOLUME [OTHER]");
  Scene scene = open_scene({words.begin() + 6, words.end()});
  for (int axis = 0; axis < 3; ++axis)
    scene.cursor[axis] = std::clamp<Index>(std::stoll(words[1 + axis]), 0, scene.info().size[axis] - 1);
  if (const GreyRange greys{std::stod(words[4]), std::stod(words[5])}; greys.high > greys.low) scene.greys = greys;
  return scene;
}

}  // namespace tomonest::app
