#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "tests/cuda/gpu_test.hpp"

namespace tomonest::test {
namespace {

using Accuracy = GpuTest;

/// 160^2 x 128 voxels of 1 mm. The cone has `half_angle_deg` at the edge of the field of view, and 0 is parallel.
Rig balls(double rows_per_voxel, double half_angle_deg, double roll_deg) {
  const bool cone = half_angle_deg > 0;
  const double source = cone ? 80 / std::sin(radians(half_angle_deg)) : 0;
  Rig rig;
  rig.geometry = {cone ? Beam::cone : Beam::parallel, source, source, 1,       1 / rows_per_voxel,
                  even_angles(300, 0, 1.2),           87.3,   {},     roll_deg};
  rig.columns = 174;
  rig.rows = static_cast<Index>(200 * rows_per_voxel);
  rig.grid = {{160, 160, 128}, {1, 1, 1}, {}};
  rig.phantom.clear();
  const std::vector<float> random = white_noise(160, 7);
  for (std::size_t i = 0; i < random.size(); i += 4) {
    const double radius = 7 + 5 * random[i + 3];
    rig.phantom.push_back(
        {Solid::ellipsoid, {46 * random[i], 46 * random[i + 1], 45 * random[i + 2]}, {radius, radius, radius}, {}, 1});
  }
  return rig;
}

/// The largest of the noise's standard deviations by z mod 4, over the smallest, less one.
double banding(const Volume& volume) {
  std::array<double, 4> squares{};
  for (Index i = 0; i < volume.grid.voxels(); ++i)
    squares[i / volume.grid.slice_voxels() % 4] += std::pow(volume.voxels[i], 2);
  const auto [low, high] = std::minmax_element(squares.begin(), squares.end());
  return std::sqrt(*high / *low) - 1;
}

void expect_default_as_true_as_exact(const Rig& rig, const std::string& label) {
  SCOPED_TRACE(label);
  const std::vector<float> projections = rig.projections();
  const std::vector<float> truth = rig.truth();
  const std::vector<float> noise = white_noise(std::ssize(projections));
  const auto error = [&](Sampling sampling) {
    return relative_rmse(fdk(on_gpu(rig.request(), sampling), projections).voxels, truth);
  };
  const auto bands = [&](Sampling sampling) {
    Request request = on_gpu(rig.request(), sampling);
    request.corrections.truncation = Truncation::none;
    return banding(fdk(request, noise));
  };
  // On a volume this small `auto` may take bilinear for its speed, and it is packed that is on trial.
  const bool allowed =
      plan_packing(set_up_fdk(rig.request(), ArraySource(projections.data(), {rig.columns, rig.rows, 300})).geometry)
          .inaccuracy.empty();
  const double exact_error = error(Sampling::exact);
  const double exact_bands = bands(Sampling::exact);
  const double packed_excess = error(Sampling::packed) / exact_error - 1;
  const double packed_bands = bands(Sampling::packed);
  fmt::print("{}: packed is {}, RMSE {:+.2f}%, bands {:.2f}%; exact bands {:.2f}%\n", label,
             allowed ? "allowed" : "avoided", 100 * packed_excess, 100 * packed_bands, 100 * exact_bands);
  if (allowed) {
    EXPECT_LT(std::abs(packed_excess), 0.015);
    EXPECT_LT(packed_bands, 0.02);
  } else {
    EXPECT_NEAR(error(Sampling::bilinear) / exact_error, 1, 0.015);
    // Where slices fall at fixed places between rows, linear interpolation itself bands, however exact it is.
    EXPECT_NEAR(bands(Sampling::bilinear), exact_bands, 0.002);
  }
}

TEST_F(Accuracy, TheDefaultIsAsTrueAsExactAndDoesNotBand) {
  const std::vector<std::pair<double, double>> half_angles_and_rolls{{0, 0}, {0, 0.5},  {3, 0},    {5, 0},
                                                                     {8, 0}, {10, 0.5}, {10, 1.5}, {20, 0}};
  for (const double rows : {0.5, 0.75, 0.86, 1.0, 1.125, 1.25, 1.5, 1.75, 2.0}) {
    for (const auto& [half_angle, roll] : half_angles_and_rolls) {
      for (const double shift : {0.0, 0.25, 0.5}) {
        Rig rig = balls(rows, half_angle, roll);
        rig.geometry.central_row = static_cast<double>(rig.rows - 1) / 2 + shift;
        expect_default_as_true_as_exact(
            rig, fmt::format("{:5} rows from {:4}, {:2} degrees, roll {:3}", rows, shift, half_angle, roll));
      }
    }
  }
}

TEST_F(Accuracy, PackedFollowsMirroredAndTiltedDetectorsAndAnyUnit) {
  const Rig rig;
  Request request = on_gpu(rig.request(), Sampling::packed);
  for (View& view : request.scan.views) view.row_step = -1 * view.row_step + 0.05 * unit(view.source);
  const std::vector<float> projections = project_all(rig.phantom, request.scan);
  for (const float unit : {1e-12F, 1.0F, 1e12F}) {
    std::vector<float> scaled = projections;
    for (float& value : scaled) value *= unit;
    Volume volume = fdk(request, scaled);
    for (float& value : volume.voxels) value /= unit;
    EXPECT_TRUE(shows_rod_and_beads(volume)) << unit;
  }
}

}  // namespace
}  // namespace tomonest::test
