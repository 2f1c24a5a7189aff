#pragma once

#include <optional>

#include "io/file.hpp"
#include "reconstruction/pixel_type.hpp"

namespace tomonest::io {

/// Where a volume goes, and how its values are stored.
struct Output {
  fs::path path;
  PixelType type = PixelType::float32;
  /// What an integer type's least and greatest numbers stand for. Absent: the volume's own extremes.
  std::optional<std::pair<double, double>> range;
  /// Set for Hounsfield units.
  std::optional<double> water_per_mm;
  /// Of the values that are handed in.
  std::string unit = "1/mm";
  /// No pixel size is known, so lengths count the detector's pixels.
  bool in_pixels = false;

  std::string length_unit() const { return in_pixels ? "pixel" : "mm"; }
  void count_in_pixels() {
    in_pixels = true;
    unit = "1/pixel";
  }
};

}  // namespace tomonest::io
