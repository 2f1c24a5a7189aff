#include "tests/support/reference.hpp"

#include <array>
#include <cmath>

namespace tomonest::test {
namespace {

struct Detector {
  const CircularGeometry& g;
  Index columns, rows;
  double axis = g.axis_column.value_or(static_cast<double>(columns - 1) / 2);
  double central = g.central_row.value_or(static_cast<double>(rows - 1) / 2);
  bool cone = g.beam == Beam::cone;
};

std::vector<double> filter(const Detector& d, const float* view) {
  std::vector<double> out(d.columns * d.rows);
  const double pitch = d.g.pixel_width_mm * std::cos(radians(d.g.roll_deg));
  for (Index r = 0; r < d.rows; ++r) {
    for (Index c = 0; c < d.columns; ++c) {
      const double u = (static_cast<double>(c) - d.axis) * d.g.pixel_width_mm;
      const double v = (static_cast<double>(r) - d.central) * d.g.pixel_height_mm;
      const double sdd = d.g.source_to_detector_mm;
      const double value = view[r * d.columns + c] * (d.cone ? sdd / std::sqrt(sdd * sdd + u * u + v * v) : 1) / pitch;
      for (Index to = 0; to < d.columns; ++to) {
        const auto lag = static_cast<double>(to - c);
        out[r * d.columns + to] += value * (to == c ? 0.25 : (to - c) % 2 == 0 ? 0 : -1 / (kPi * kPi * lag * lag));
      }
    }
  }
  return out;
}

double interpolate(const Detector& d, const std::vector<double>& image, double column, double row) {
  double sum = 0;
  for (const double c : {std::floor(column), std::floor(column) + 1}) {
    for (const double r : {std::floor(row), std::floor(row) + 1}) {
      if (c < 0 || r < 0 || c >= static_cast<double>(d.columns) || r >= static_cast<double>(d.rows)) continue;
      sum += (1 - std::abs(column - c)) * (1 - std::abs(row - r)) *
             image[static_cast<Index>(r) * d.columns + static_cast<Index>(c)];
    }
  }
  return sum;
}

}  // namespace

std::vector<float> reference_fdk(const CircularGeometry& geometry, Index columns, Index rows,
                                 const std::vector<float>& projections, const Grid& grid) {
  const Detector d{geometry, columns, rows};
  const double roll = radians(geometry.roll_deg);
  std::vector<double> sums(grid.voxels());
  for (std::size_t view = 0; view < geometry.angles_deg.size(); ++view) {
    const std::vector<double> filtered = filter(d, &projections[view * columns * rows]);
    const double t = radians(geometry.angles_deg[view]);
    for (Index i = 0; i < grid.voxels(); ++i) {
      const std::array<Index, 3> index{i % grid.size[0], i / grid.size[0] % grid.size[1], i / grid.slice_voxels()};
      const auto at = [&](int axis) { return grid.position(axis, static_cast<double>(index[axis])); };
      const double depth = geometry.source_to_axis_mm - at(0) * std::sin(t) + at(1) * std::cos(t);
      const double zoom = d.cone ? geometry.source_to_detector_mm / depth : 1;
      const double across = zoom * (at(0) * std::cos(t) + at(1) * std::sin(t));
      const double up = zoom * at(2);
      const double column = d.axis + (across * std::cos(roll) + up * std::sin(roll)) / geometry.pixel_width_mm;
      const double row = d.central + (up * std::cos(roll) - across * std::sin(roll)) / geometry.pixel_height_mm;
      sums[i] += (d.cone ? zoom * geometry.source_to_axis_mm / depth : 1) * interpolate(d, filtered, column, row) *
                 kPi / static_cast<double>(geometry.angles_deg.size());
    }
  }
  return {sums.begin(), sums.end()};
}

}  // namespace tomonest::test
