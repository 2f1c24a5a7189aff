#pragma once

#include <optional>

#include "io/image/image.hpp"
#include "io/json.hpp"
#include "reconstruction/core/observer.hpp"
#include "volume/greys.hpp"

namespace tomonest {

/// The flags of `convert`, which docs/volumes.md describes.
struct Conversion {
  fs::path output;
  /// Absent: the format's usual one.
  std::optional<PixelType> type;
  /// In the output's unit.
  std::optional<GreyRange> range;
  /// Absent: all.
  std::optional<Box> region;
  Index binning = 1;
  std::optional<double> water_per_mm;
  /// For a volume that states none.
  std::optional<double> voxel_mm;
  bool force = false;
};

/// Writes `volume` anew, a part at a time, and returns the report.
Json convert(std::unique_ptr<io::Image> volume, const Conversion& wanted, const Observer& observer);

}  // namespace tomonest
