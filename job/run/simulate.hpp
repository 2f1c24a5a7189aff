#pragma once

#include "io/config/phantom.hpp"
#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/pixel_type.hpp"
#include "reconstruction/geometry/circular.hpp"
#include "reconstruction/views/correction/corrections.hpp"

namespace tomonest {

struct Simulation {
  fs::path phantom = "shepp-logan";
  fs::path folder;
  /// Voxels along each side of the volume, and pixels along each side of the detector: one pixel to a voxel at the
  /// axis.
  Index size = 128;
  /// The detector's, if not `size`.
  Index rows = 0;
  /// 0 takes 1.5 views for each voxel of `size`, in each turn of a helix.
  Index views = 0;
  Beam beam = Beam::cone;
  /// Absent: a turn, or what a helix needs to see the whole volume.
  std::optional<double> arc_deg;
  /// In volume widths.
  double source_distance = 3;
  /// Pixels from the middle column.
  double axis_offset = 0;
  double roll_deg = 0;
  double tilt_deg = 0;
  Detector detector = Detector::flat;
  /// The rise in a turn, as a share of the height that the detector sees on the axis.
  double pitch = 0;
  double height_mm = 0;
  /// Each view is shifted at random by up to this many pixels each way.
  double jitter = 0;
  /// The picture drifts by this many pixels each way.
  double drift = 0;
  /// The axis leans by this much, in a direction that goes round.
  double wobble_deg = 0;
  /// Some columns of the detector are faulty.
  bool stripes = false;
  std::optional<Paganin> fringes;
  /// Absent: one energy.
  std::optional<Tube> tube;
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
