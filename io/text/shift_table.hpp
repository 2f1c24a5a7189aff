#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tomonest::io {

/// In each pair, the columns' comes before the rows'.
struct ShiftTable {
  std::vector<std::array<double, 2>> shifts;
  /// Millimetres in their unit. Absent for pixels.
  std::array<std::optional<double>, 2> unit_mm;
};

/// Reads two numbers a line. A header may name their order and their unit, or say that one is the view's number.
ShiftTable parse_shifts(std::string_view text, const std::string& name);

}  // namespace tomonest::io
