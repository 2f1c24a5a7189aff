// Small enough for compute-sanitizer, like every_kernel_test.cpp.
#include "reconstruction/device/host_arrays.hpp"
#include "tests/cuda/gpu_test.hpp"
#include "tests/support/material_samples.hpp"
#include "tests/support/operators.hpp"

namespace tomonest::test {
namespace {

class EveryKernelOfInstruments : public GpuTest {
 protected:
  EveryKernelOfInstruments() {
    rig.geometry = {Beam::cone, 150, 300, 1.5, 1.5, even_angles(90, 0, 4), 33.8, 19.2, 1};
    rig.columns = 67;
    rig.rows = 39;
    rig.grid = {{13, 10, 21}, {3, 3, 1}, {0, 1, 2}};
  }

  /// And the split changes no byte.
  static void expect_like_the_cpu(const Request& request, const std::vector<float>& views, Launch launch = {}) {
    const Index depth = resolve_grid(request).size[2];
    const Index count = request.scan.view_count();
    const std::vector<float> expected = fdk_in_parts(request, views, depth, count);
    for (const auto& [sampling, most] : {std::pair{Sampling::exact, 1e-4}, {Sampling::bilinear, 2e-3}}) {
      const std::vector<float> whole =
          fdk_in_parts(on_gpu(request, sampling, launch), views, depth, round_up(count, 8));
      EXPECT_LT(relative_rmse(whole, expected), most) << label(sampling, launch);
      if (launch.writes == Writes::partitioned) {
        EXPECT_TRUE(whole == fdk_in_parts(on_gpu(request, sampling, launch), views, 11, 32)) << label(sampling, launch);
      }
    }
  }

  Rig rig;
};

TEST_F(EveryKernelOfInstruments, SumsAHelixAtEveryStride) {
  rig.geometry.helix_mm_per_turn = -12;
  rig.geometry.pixel_height_mm = 1;
  rig.geometry.central_row.reset();
  rig.geometry.angles_deg = even_angles(90, 0, 8);
  for (const auto& [rows, voxel_mm, stride] : {std::tuple{24, 0.5, 1}, {48, 0.1, 4}, {96, 0.05, 16}}) {
    rig.rows = rows;
    rig.grid = {.size = {13, 10, 37}, .voxel_mm = {3, 3, voxel_mm}};
    const std::vector<float> views = rig.projections(1);
    const ArraySource source(views.data(), {.columns = rig.columns, .rows = rows, .views = 90});
    EXPECT_EQ(geometry_for(rig.request(), source).helix.stride, stride);
    for (const Launch& launch : kLaunches) expect_like_the_cpu(rig.request(), views, launch);
  }
}

TEST_F(EveryKernelOfInstruments, SumsATiltedScan) {
  rig.geometry.tilt_deg = 30;
  expect_like_the_cpu(rig.request(), rig.projections(1));
}

TEST_F(EveryKernelOfInstruments, RunsEveryStage) {
  rig.geometry.detector = Detector::cylinder;
  std::vector<float> counts = rig.projections(1);
  const Index pixels = rig.columns * rig.rows;
  for (Index i = 0; i < std::ssize(counts); ++i) {
    const Index column = i % rig.columns;
    counts[i] = column == 20 ? 300 : 1000 * std::exp(-counts[i] * (column == 41 && i < 40 * pixels ? 1.2F : 1));
  }
  Request request = rig.request();
  request.corrections = {
      .values = Values::intensity, .flat = std::vector(pixels, 1000.0F), .beam_hardening = {0, 1, 0.1}};
  expect_like_the_cpu(request, counts);
  request.corrections.flat_groups = {{.view = -0.5, .mean = std::vector(pixels, 990.0F)},
                                     {.view = 89.5, .mean = std::vector(pixels, 1010.0F)}};
  request.corrections.stripes = true;
  expect_like_the_cpu(request, counts);
  request.corrections.paganin = {.delta_beta = 2000, .energy_kev = 1, .distance_mm = 5000};
  expect_like_the_cpu(request, counts);
}

TEST_F(EveryKernelOfInstruments, TrimsALargerSample) {
  rig.phantom = rod_with_beads(70);
  rig.phantom[0].center_mm = {15, -10, 0};
  Request request = rig.request();
  request.corrections.sample_diameter_mm = 140;
  expect_like_the_cpu(request, rig.projections(1));
}

TEST_F(EveryKernelOfInstruments, BridgesMetal) {
  rig.phantom = pinned_block(3);
  rig.tube = Tube{};
  rig.grid = {.size = {48, 36, 9}, .voxel_mm = {0.75, 0.75, 0.75}};
  const std::vector<float> views = rig.projections(1);
  Request request = rig.request();
  const std::vector<float> streaked = fdk(request, views).voxels;
  request.corrections.metal_per_mm = 0.2;
  const std::vector<float> expected = fdk(request, views).voxels;
  EXPECT_GT(relative_rmse(streaked, expected), 0.05);
  EXPECT_LT(relative_rmse(fdk(on_gpu(request, Sampling::exact), views).voxels, expected), 1e-3);
  request.settings.method = Method::cgls;
  request.settings.passes = 1;
  EXPECT_LT(relative_rmse(solve(on_gpu(request, Sampling::exact), views).voxels, solve(request, views).voxels), 1e-3);
}

}  // namespace
}  // namespace tomonest::test
