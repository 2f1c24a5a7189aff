#pragma once

#include "tests/support/scenes.hpp"

namespace tomonest::test {

/// How a detector sees a rig.
struct Exposure {
  double photons = 20000;
  bool noisy = true;
  /// The standard deviation of the pixels' gains, which the flats have too.
  double gains = 0.05;
  /// The same for gains of whole columns, which the flats miss.
  double stripes = 0;
  /// With none, a white level stands in for them.
  Index flats = 4;
  unsigned seed = 1;
};

/// Counts with darks and flats, as a laboratory has them.
struct LabScan {
  LabScan(Rig of, const Exposure& under);

  Rig rig;
  Exposure exposure;
  std::vector<float> counts, flats, darks;
  /// `corrections` fills in the flats and darks.
  Corrections settings;

  Index pixels() const { return rig.columns * rig.rows; }
  Index views() const { return std::ssize(counts) / pixels(); }
  std::span<float> view(Index i) { return std::span(counts).subspan(i * pixels(), pixels()); }
  ArraySource source() const { return {counts.data(), {rig.columns, rig.rows, views()}}; }
  Corrections corrections() const;
};

inline constexpr float kDarkCounts = 100;

/// Any circular trajectory, and any sample from a bare cylinder to a foil, faint or dense, narrow or too wide.
Rig random_rig(unsigned seed);

/// That rig, seen with few photons, or many, or no noise.
LabScan random_lab_scan(unsigned seed);

/// A scan with no fault: also a helix or a curved detector, and also wires, tubes, layers and plain rods, on the axis
/// or near it. In half of them the axis is in the middle and the detector upright, unless `moves_axis`.
LabScan random_sound_scan(unsigned seed, bool moves_axis = false);

/// A scan with no fault, of `random_rig_of_materials`.
LabScan random_scan_of_materials(unsigned seed);

}  // namespace tomonest::test
