#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/image/image.hpp"
#include "io/volume/greys.hpp"

namespace tomonest::app {

using io::GreyRange;
using io::robust_range;
using Voxel = std::array<Index, 3>;

enum class Shown { first, second, difference };

struct NamedVolume {
  std::shared_ptr<const io::Image> image;
  std::string name;
};

/// What is being looked at.
struct Scene {
  /// One, or two of one size.
  std::vector<NamedVolume> volumes;
  /// The three slices pass through it.
  Voxel cursor{};
  Shown shown = Shown::first;
  /// From the data, until they are set.
  std::optional<GreyRange> greys = std::nullopt;
  std::optional<GreyRange> difference_greys = std::nullopt;
  double zoom = 1;
  /// The voxel at the panels' centres while they are zoomed.
  Voxel focus{};
  std::optional<Voxel> hovered = std::nullopt;
  bool help = false;
  std::string notice;

  const io::ImageInfo& info() const { return volumes[0].image->info(); }
  std::optional<GreyRange>& shown_greys() { return shown == Shown::difference ? difference_greys : greys; }
};

/// With the cursor in the middle.
Scene open_scene(const std::vector<std::string>& paths);

}  // namespace tomonest::app
