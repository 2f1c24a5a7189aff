#pragma once

#include "reconstruction/device/budgets.hpp"
#include "reconstruction/views/prepared_scan.hpp"

namespace tomonest {

/// Where, and within what budgets, the reconstructions run that find the metal.
struct MetalSearch {
  /// Those of an FBP.
  Settings settings;
  Target target;
  Assignment assignment;
  Observer observer;
  /// The first prior comes from plain interpolation. Each further one starts from the last, and deepens the voids.
  int prior_rounds = 4;
};

struct FoundMetal {
  /// As plain FBP shows it.
  MetalVoxels voxels;
  /// Empty if no voxel is metal, or so much is that too few rays are left.
  MetalModel model;
  /// Of the material about it, in 1/mm.
  float level = 0;

  bool is_mostly_metal() const { return !model.mask && voxels.count() > 0; }
};

/// For the FBP that looks for metal, in a job with these settings.
Settings metal_settings(const Settings& job, const FieldOfView& whole);

/// The whole field, at the heights from which metal can spoil the `wanted` volume. It has the same voxels as that, if
/// they are about a pixel in size.
Grid metal_grid(const FieldOfView& whole, const Grid& wanted);

/// `whole` is the scan's field, with no volume asked for.
FoundMetal find_metal(const PreparedScan& scan, const FieldOfView& whole, const Grid& grid, double threshold,
                      const MetalSearch& search);

}  // namespace tomonest
