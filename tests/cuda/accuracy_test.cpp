#include <fmt/format.h>

#include <algorithm>
#include <array>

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

TEST_F(Accuracy, TheDefaultIsAsTrueAsExactAndDoesNotBand) {
  for (const double rows : {0.5, 0.75, 0.86, 1.0, 1.25, 1.5, 1.75, 2.0}) {
    for (const auto& [half_angle, roll] : {std::pair{3.0, 0.0}, {10.0, 0.5}, {20.0, 0.0}, {10.0, 1.5}, {0.0, 0.5}}) {
      const Rig rig = balls(rows, half_angle, roll);
      const std::vector<float> projections = rig.projections();
      const std::vector<float> truth = rig.truth();
      const Request by_default = on_gpu(rig.request(), Sampling::automatic);
      const Problem problem = prepare(by_default, ArraySource(projections.data(), {rig.columns, rig.rows, 300}));
      // On a volume this small `auto` may take bilinear for its speed, and it is packed that is on trial.
      const Sampling sampling = problem.packing.inaccuracy.empty() ? Sampling::packed : Sampling::bilinear;
      Request request = on_gpu(rig.request(), sampling);
      const double excess = relative_rmse(fdk(request, projections).voxels, truth) /
                                relative_rmse(fdk(on_gpu(request, Sampling::exact), projections).voxels, truth) -
                            1;
      request.corrections.truncation = Truncation::none;
      const std::vector<float> noise = white_noise(std::ssize(projections));
      const double bands = banding(fdk(request, noise));
      fmt::print("{:4} rows, {:2} degrees, roll {:3}: {:8} {:2} levels, RMSE {:+.2f}%, bands {:.2f}%\n", rows,
                 half_angle, roll, name_of(sampling), problem.packing.levels.count, 100 * excess, 100 * bands);
      EXPECT_LT(std::abs(excess), 0.015);
      if (sampling == Sampling::packed) {
        EXPECT_LT(bands, 0.02);
      } else {
        // Where slices fall at fixed places between rows, linear interpolation itself bands, however exact it is.
        EXPECT_NEAR(bands, banding(fdk(on_gpu(request, Sampling::exact), noise)), 0.002);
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
