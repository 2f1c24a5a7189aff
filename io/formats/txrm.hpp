// Zeiss' .txrm, which holds a whole scan, and its .xrm, which holds one image.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "io/image/image.hpp"

namespace tomonest::io {

bool is_txrm(const fs::path& path);

/// Null if the file has none. Each frame was taken at another time.
std::unique_ptr<Image> open_txrm_flats(const fs::path& path);

struct TxrmScan {
  std::vector<double> angles_deg;
  /// Where the axis and the central row lie in each stored image, from their usual place. It may be empty.
  std::vector<std::array<double, 2>> shifts;
  /// Of the first view. Both are 0 in a parallel beam.
  double source_to_axis_mm = 0;
  double axis_to_detector_mm = 0;
  /// At the object.
  std::optional<double> pixel_mm;
  std::optional<double> center_shift;
  /// The views that were planned.
  Index planned = 0;
};

TxrmScan read_txrm(const fs::path& path);

}  // namespace tomonest::io
