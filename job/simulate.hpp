#pragma once

#include "io/config/phantom.hpp"
#include "reconstruction/observer.hpp"
#include "reconstruction/pixel_type.hpp"

namespace tomonest {

struct Simulation {
  fs::path phantom = "shepp-logan";
  fs::path folder;
  /// Voxels along each side of the volume, and pixels along each side of the detector: one pixel to a voxel at the
  /// axis.
  Index size = 128;
  /// 0 takes 1.5 views for each voxel of `size`.
  Index views = 0;
  Beam beam = Beam::cone;
  double arc_deg = 360;
  /// In volume widths.
  double source_distance = 3;
  /// Pixels from the middle column.
  double axis_offset = 0;
  double roll_deg = 0;
  /// uint16 writes counts, and float32 line integrals.
  PixelType type = PixelType::uint16;
  /// In a pixel of air. 0 is no noise.
  double photons = 0;
  std::uint64_t seed = 1;
  /// Rays along each side of a pixel.
  int oversample = 2;
  bool truth = true;
  bool force = false;
};

/// Writes projections/, truth.mha and scan.yaml into the folder. Returns the config's path.
fs::path simulate(const Simulation& simulation, const Observer& observer = {});

}  // namespace tomonest
