#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "tests/support/scenes.hpp"

namespace tomonest::test {

struct AccuracyCase {
  std::string label;
  Rig rig;
  /// Without strips, `auto` must take the packed sampling here, and elsewhere must not.
  bool packed = false;
};

/// 160^2 x 128 voxels of 1 mm. The cone has `half_angle_deg` at the edge of the field of view, and 0 is parallel.
inline Rig balls(double rows_per_voxel, double half_angle_deg, double roll_deg, double central_row_shift) {
  const bool cone = half_angle_deg > 0;
  const double source = cone ? 80 / std::sin(radians(half_angle_deg)) : 0;
  const auto rows = static_cast<Index>(200 * rows_per_voxel);
  Rig rig{.geometry = {.beam = cone ? Beam::cone : Beam::parallel,
                       .source_to_axis_mm = source,
                       .source_to_detector_mm = source,
                       .pixel_height_mm = 1 / rows_per_voxel,
                       .angles_deg = even_angles(300, 0, 1.2),
                       .axis_column = 87.3,
                       .central_row = static_cast<double>(rows - 1) / 2 + central_row_shift,
                       .roll_deg = roll_deg},
          .columns = 174,
          .rows = rows,
          .grid = {.size = {160, 160, 128}},
          .phantom = {},
          .voxel_mean = false};
  const std::vector<float> random = white_noise(160, 7);
  for (std::size_t i = 0; i < random.size(); i += 4) {
    const double radius = 7 + 5 * random[i + 3];
    rig.phantom.push_back({.center_mm = {46 * random[i], 46 * random[i + 1], 45 * random[i + 2]},
                           .radii_mm = {radius, radius, radius},
                           .per_mm = 1});
  }
  return rig;
}

/// The 216 geometries of docs/performance.md.
inline std::vector<AccuracyCase> accuracy_cases() {
  struct Voxels {
    double rows;
    std::vector<double> packed_half_angles;
  };
  const std::vector<Voxels> heights{{0.5, {}},
                                    {0.75, {}},
                                    {0.86, {3, 5, 8, 10, 20}},
                                    {1, {0, 3, 5, 8, 10, 20}},
                                    {1.125, {3, 5, 8, 10, 20}},
                                    {1.25, {8, 10, 20}},
                                    {1.5, {8, 10, 20}},
                                    {1.75, {8, 10, 20}},
                                    {2, {0, 3, 5, 8, 10, 20}}};
  const std::vector<std::pair<double, double>> half_angles_and_rolls{{0, 0}, {0, 0.5},  {3, 0},    {5, 0},
                                                                     {8, 0}, {10, 0.5}, {10, 1.5}, {20, 0}};
  std::vector<AccuracyCase> cases;
  for (const auto& [rows, packed] : heights) {
    for (const auto& [half_angle, roll] : half_angles_and_rolls) {
      for (const double shift : {0.0, 0.25, 0.5}) {
        cases.push_back(
            {.label = fmt::format("{:5} rows from {:4}, {:2} degrees, roll {:3}", rows, shift, half_angle, roll),
             .rig = balls(rows, half_angle, roll, shift),
             .packed = std::count(packed.begin(), packed.end(), half_angle) > 0});
      }
    }
  }
  return cases;
}

}  // namespace tomonest::test
