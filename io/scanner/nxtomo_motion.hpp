#pragma once

#include "io/scanner/hdf_scan.hpp"

// What NXtomo says of how the detector and the sample stand.
namespace tomonest::io {

/// The detector's flips. Throws for a turn of it that is no flip.
Orientation read_detector_flips(const fs::path& file, const HdfScan& scan);

/// Throws if the sample's stage moves by more than `tolerance_mm` among `frames`, of the stack's `frame_count`.
void require_still_sample(const fs::path& file, const HdfScan& scan, const std::vector<Index>& frames,
                          Index frame_count, double tolerance_mm);

}  // namespace tomonest::io
