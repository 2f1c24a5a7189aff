#pragma once

#include <array>
#include <string>

namespace tomonest {

/// What to look for. The rest is taken from the geometry.
struct Unknowns {
  bool axis = true;
  bool roll = true;
};

enum class Sense { as_given, reversed, unknown };
constexpr auto names_of(Sense) { return std::array{"as-given", "reversed", "unknown"}; }

struct Alignment {
  /// Where the data cannot tell, these keep the geometry's values.
  double axis_column = 0;
  double roll_deg = 0;
  bool axis_found = false;
  bool roll_found = false;
  /// Standard errors, from leaving out parts of the data in turn. Infinite for what was sought and not found.
  double axis_error = 0;
  double roll_error_deg = 0;
  Sense sense = Sense::unknown;
  /// The chance, by those errors, that what was found is within 0.25 pixel and 0.1 degree.
  double confidence = 0;
  /// Why the result is not to be relied on; empty if it is.
  std::string doubt;
  /// The two factors of `confidence`. That of the roll is 0 where it was sought and not found.
  double axis_confidence = 0;
  double roll_confidence = 0;
  /// The axis is found for sure once the images are transposed.
  bool lies_across = false;
};

/// Under this confidence a result is doubted.
inline constexpr double kSureConfidence = 0.95;

}  // namespace tomonest
