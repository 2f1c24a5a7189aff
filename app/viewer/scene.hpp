#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "volume/distribution.hpp"
#include "volume/profile.hpp"

namespace tomonest::app {

using Voxel = std::array<Index, 3>;

enum class Shown { first, second, difference };
/// What a drag with the left button does.
enum class Tool { crosshair, ruler, box };

struct NamedVolume {
  std::shared_ptr<const io::Image> image;
  std::string name;
};

/// Each lies in one slice across `normal`, and is measured once its drag has ended.
struct Ruler {
  int normal = 2;
  Line line;
  std::optional<Profile> profile;
};
struct Patch {
  int normal = 2;
  Box box;
  std::optional<Summary> summary;
};

/// What is being looked at.
struct Scene {
  /// One volume, or two of one size and their difference.
  std::vector<NamedVolume> volumes;
  /// For a scan's views in the place of a volume: the user's number for each.
  std::vector<Index> view_numbers;
  /// The slices pass through it.
  Voxel cursor{};
  /// If it is set, the one slice that is shown lies across this axis.
  std::optional<int> only;
  Shown shown = Shown::first;
  /// From the data, until they are set.
  std::optional<GreyRange> greys = std::nullopt;
  std::optional<GreyRange> difference_greys = std::nullopt;
  double zoom = 1;
  /// The voxel at the panels' centres while they are zoomed.
  Voxel focus{};
  std::optional<Voxel> hovered = std::nullopt;
  Tool tool = Tool::crosshair;
  std::optional<Ruler> ruler;
  std::optional<Patch> patch;
  bool help = false;
  std::string notice;

  const io::ImageInfo& info() const { return volumes[0].image->info(); }
  const NamedVolume& shown_volume() const { return volumes.at(static_cast<std::size_t>(shown)); }
  std::optional<GreyRange>& shown_greys() { return shown == Shown::difference ? difference_greys : greys; }
  bool is_scan() const { return !view_numbers.empty(); }

  /// Of each panel's slice, from the left.
  std::vector<int> normals() const;
  std::string axis_name(int axis) const;
  /// The index by which the user knows a place along an axis.
  Index number_of(int axis, Index index) const { return axis == 2 && is_scan() ? view_numbers[index] : index; }
  /// "voxel" or "pixel".
  std::string cell_name() const { return is_scan() ? "pixel" : "voxel"; }
  std::string length_unit() const { return info().spacing ? "mm" : cell_name() + "s"; }
};

/// The end of a long name.
std::string short_name(const std::string& name);

/// Of one volume or two, with the cursor in the middle.
Scene scene_of(std::vector<NamedVolume> volumes);

}  // namespace tomonest::app
