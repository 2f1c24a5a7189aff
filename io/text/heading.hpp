#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/text/table.hpp"
#include "reconstruction/geometry/vec3.hpp"

namespace tomonest::io {

/// What the words above a column say of it.
struct Heading {
  explicit Heading(std::string_view written);

  std::string text;
  Index words = 0;
  bool angle = false;
  bool index = false;
  /// Some other quantity that instruments log, such as the time.
  bool other = false;
  /// The degrees in its unit, if it names one.
  std::optional<double> unit;

  bool names_angles() const { return (angle || unit) && !index && !other; }
};

/// `unit` is a heading's. Radians are converted as everywhere else, to the last bit.
inline double in_degrees(double angle, double unit) { return unit == degrees(1) ? degrees(angle) : unit * angle; }

/// The names in a line, each with its unit.
std::vector<Heading> headings_in(std::string_view header, char separator);

/// One for each column, or none if the header cannot be cut so.
std::vector<Heading> headings_of(const Table& table);

}  // namespace tomonest::io
