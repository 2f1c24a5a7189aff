#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "reconstruction/core/source.hpp"
#include "reconstruction/geometry/grid.hpp"

namespace tomonest {

/// A volume that the user gives. One of a single slice holds for all slices.
struct KnownVolume {
  std::array<Index, 3> size{};
  /// Absent if its voxels are those of the volume that is wanted.
  std::optional<Grid> place;
  /// Many threads call it at once.
  std::function<std::vector<float>(Index z)> read_slice;
};

/// What the user knows beside the views, for a solver.
struct Knowledge {
  /// The volume that is wanted. A run may make only a part of it, as `preview` does.
  GridRequest whole;
  std::optional<KnownVolume> start;
  /// It is 0 where nothing can be.
  std::optional<KnownVolume> support;
  /// The support is all that no ray of air crosses.
  bool carves_hull = false;
  /// Null, or a float32 weight for each pixel of the full detector. Only their ratios matter.
  std::shared_ptr<const ProjectionSource> weights;
  /// It denoises the wanted volume in place, after each pass. The solver then has no penalty.
  std::function<void(float* voxels, const Grid& grid)> prior;

  bool has_support() const { return support || carves_hull; }
};

}  // namespace tomonest
