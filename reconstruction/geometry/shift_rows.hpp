#pragma once

#include <array>
#include <vector>

#include "reconstruction/geometry/circular.hpp"

// A geometry's shifts and sways as one table, which is how files, configs and Python hold them.
namespace tomonest {

inline constexpr std::array kShiftColumns{
    "dx", "dy", "turn_deg", "tip_deg", "stage_across_mm", "stage_along_mm", "stage_up_mm"};

using ShiftRow = std::array<double, kShiftColumns.size()>;
using ShiftRows = std::vector<ShiftRow>;

/// One for each view, or none if the geometry has neither shifts nor sways.
ShiftRows shift_rows_of(const CircularGeometry& geometry);

/// The sways stay empty if all are 0.
void set_shift_rows(CircularGeometry& geometry, const ShiftRows& rows);

/// The same orbit with no motion, on a detector that faces the beam.
CircularGeometry at_rest(CircularGeometry geometry);

/// One number for each view.
std::vector<double> column_of(const ShiftRows& rows, std::size_t column);

/// The two shifts, and the other columns that are not all 0.
std::vector<std::size_t> used_columns(const ShiftRows& rows);

}  // namespace tomonest
