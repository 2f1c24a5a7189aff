#pragma once

#include <optional>

#include "io/file.hpp"
#include "io/image/study.hpp"
#include "reconstruction/pixel_type.hpp"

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
  /// What an integer type's least and greatest numbers stand for. Absent: the volume's own extremes.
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
  /// Hounsfield units are whole numbers by custom.
  bool stores_whole_units() const { return stored_unit() == "HU" && type == PixelType::int16 && !range; }

  std::string length_unit() const { return in_pixels ? "pixel" : "mm"; }
  void count_in_pixels() {
    in_pixels = true;
    unit = "1/pixel";
  }
};

}  // namespace tomonest::io
