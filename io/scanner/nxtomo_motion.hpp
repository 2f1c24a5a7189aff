#pragma once

#include "io/scanner/hdf_scan.hpp"

// What NXtomo says of how the detector and the sample stand.
namespace tomonest::io {

/// The detector's flips. Throws for a turn of it that is no flip.
Orientation read_detector_flips(const fs::path& file, const HdfScan& scan);

/// The way of a sample that may have moved along the axis. The file does not settle in which sense.
struct Translation {
  /// The dataset's.
  std::string name;
  /// For each frame that was asked for, from halfway between the first and the last.
  std::vector<double> mm;
  double travel_mm = 0;
};

/// Nothing if the sample stays within `tolerance_mm` over `frames`. Throws an InputError if it moves sideways.
std::optional<Translation> read_translation(const fs::path& file, const HdfScan& scan, const std::vector<Index>& frames,
                                            Index frame_count, double tolerance_mm);

}  // namespace tomonest::io
