#pragma once

#include <algorithm>
#include <optional>

#include "io/file.hpp"
#include "io/image/image.hpp"
#include "reconstruction/core/encoding.hpp"
#include "reconstruction/core/statistics.hpp"

namespace tomonest::io {

inline std::vector<std::string> output_type_names() { return {"float32", "uint8", "uint16", "int16"}; }

/// Throws an InputError that names `what` unless `word` is one of those.
inline PixelType output_type(std::string_view what, std::string_view word) {
  const std::vector<std::string> names = output_type_names();
  return parse_name<PixelType>(what, names[choose(what, word, names)]);
}

/// Where a volume goes, and how its values are stored.
struct Output {
  fs::path path;
  PixelType type = PixelType::float32;
  /// What an integer type's least and greatest numbers stand for. Absent: `range_for` the volume.
  std::optional<std::pair<double, double>> range;
  /// Set for Hounsfield units.
  std::optional<double> water_per_mm;
  /// Of the values that are handed in.
  std::string unit = "1/mm";
  /// No pixel size is known, so lengths count the detector's pixels.
  bool in_pixels = false;
  Study study;

  std::string stored_unit() const { return water_per_mm ? "HU" : unit; }
  /// A value that is handed in, in that unit.
  double stored_value(double value) const { return water_per_mm ? 1000 * (value / *water_per_mm - 1) : value; }
  /// The range that holds these voxels, as they are handed in.
  std::pair<double, double> range_for(VoxelRange voxels) const {
    // Adding 0 turns -0 into 0, whichever of the two a search met first.
    const double low = stored_value(voxels.low + 0.0);
    const double high = stored_value(voxels.high + 0.0);
    if (stored_unit() != "HU" || type != PixelType::int16) return {low, high};
    // Hounsfield units are whole numbers by custom. Metal may need steps of several.
    const double step = std::ceil(std::max({1.0, std::round(low) / INT16_MIN, std::round(high) / INT16_MAX}));
    return {step * INT16_MIN, step * INT16_MAX};
  }
  std::string length_unit() const { return in_pixels ? "pixel" : "mm"; }
  void count_in_pixels() {
    in_pixels = true;
    unit = "1/pixel";
  }
};

}  // namespace tomonest::io
