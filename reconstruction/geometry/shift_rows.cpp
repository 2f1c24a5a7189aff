#include "reconstruction/geometry/shift_rows.hpp"

#include <algorithm>

namespace tomonest {

ShiftRows shift_rows_of(const CircularGeometry& geometry) {
  if (geometry.shifts.empty() && geometry.sways.empty()) return {};
  ShiftRows rows;
  for (const Station& station : stations_of(geometry)) {
    const auto [turn, tip, stage] = station.sway;
    rows.push_back({station.shift[0], station.shift[1], turn, tip, stage.x, stage.y, stage.z});
  }
  return rows;
}

void set_shift_rows(CircularGeometry& geometry, const ShiftRows& rows) {
  geometry.shifts.clear();
  geometry.sways.clear();
  for (const auto& [dx, dy, turn, tip, across, along, up] : rows) {
    geometry.shifts.push_back({dx, dy});
    geometry.sways.push_back({turn, tip, {across, along, up}});
  }
  if (std::ranges::count(geometry.sways, Sway{}) == std::ssize(rows)) geometry.sways.clear();
}

CircularGeometry at_rest(CircularGeometry geometry) {
  geometry.detector_slant_deg = geometry.detector_tilt_deg = 0;
  set_shift_rows(geometry, {});
  return geometry;
}

std::vector<double> column_of(const ShiftRows& rows, std::size_t column) {
  std::vector<double> values;
  for (const ShiftRow& row : rows) values.push_back(row[column]);
  return values;
}

std::vector<std::size_t> used_columns(const ShiftRows& rows) {
  std::vector<std::size_t> used{0, 1};
  for (std::size_t column = used.size(); column < kShiftColumns.size(); ++column) {
    if (std::ranges::any_of(rows, [&](const ShiftRow& row) { return row[column] != 0; })) used.push_back(column);
  }
  return used;
}

}  // namespace tomonest
