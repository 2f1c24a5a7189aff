#pragma once

#include <vector>

#include "reconstruction/geometry/circular.hpp"
#include "reconstruction/views/prepared_scan.hpp"

// The whole geometry from a scan of beads. docs/motion.md has the method.
namespace tomonest::beads {

/// One number of the geometry.
struct Figure {
  /// Its key in the section `geometry`.
  std::string key;
  double value = 0;
  /// The standard error. Absent if the beads cannot tell it, and it is as stated.
  std::optional<double> error;
};

struct Measurement {
  /// In a parallel beam, the scale is that of `pixel_mm`, whose figure is the pixel's width.
  std::vector<Figure> figures;
  bool is_reversed = false;
  /// From the lowest up, in mm.
  std::vector<Vec3> beads;
  /// The RMS distance of the shadows from where the geometry puts them, in pixels.
  double residual = 0;
};

/// Each bead is `spacing_mm` from the next higher one. Throws an InputError if the views do not show such beads.
Measurement measure(const PreparedScan& scan, const CircularGeometry& geometry, double spacing_mm,
                    const Observer& observer);

}  // namespace tomonest::beads
