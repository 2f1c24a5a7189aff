// Small enough for compute-sanitizer, which scripts/sanitize runs on these tests.
#include "tests/cuda/gpu_test.hpp"

namespace tomonest::test {
namespace {

using EveryKernel = GpuTest;

TEST_F(EveryKernel, AgreesWithTheCpuOnAnAwkwardScanWithEveryCorrection) {
  Rig rig;
  rig.geometry = {Beam::cone, 150, 300, 1.5, 1.5, even_angles(150, 0, 1.5), 33.8, 19.2, 1};
  rig.columns = 67;
  rig.rows = 39;
  rig.grid = {{13, 10, 21}, {3, 3, 1.5}, {0, 1, 4}};
  std::vector<float> counts = rig.projections(1);
  for (std::size_t i = 0; i < counts.size(); ++i)
    counts[i] = i % 211 == 0 ? 0 : i % 307 == 0 ? 3000 : 10 + 1000 * std::exp(-counts[i]);
  Request request = rig.request();
  request.corrections = {.values = Values::intensity,
                         .flat = std::vector(Index{67} * 39, 1010.0F),
                         .dark = std::vector(Index{67} * 39, 10.0F),
                         .air = PixelRegion{{0, 2}, {0, 39}},
                         .crop = PixelRegion{{1, 67}, {0, 39}},
                         .binning = 2,
                         .bad_pixels = true,
                         .outlier_threshold = 0.2,
                         .outlier_size = 3,
                         .rings = 2,
                         .beam_hardening = {0, 1, 0.1},
                         .truncation = Truncation::extend};
  Tally on_cpu;
  const std::vector<float> expected = fdk_in_parts(request, counts, 21, 150, &on_cpu);
  for (const Sampling sampling : kSamplings) {
    for (const Launch& launch : kLaunches) {
      Tally tally;
      const auto voxels = fdk_in_parts(on_gpu(request, sampling, launch), counts, 11,
                                       launch.kernel == Kernel::blocks ? 152 : 100, &tally);
      EXPECT_LT(relative_rmse(voxels, expected), sampling == Sampling::exact      ? 1e-5
                                                 : sampling == Sampling::bilinear ? 1e-3
                                                                                  : 2e-2)
          << label(sampling, launch);
      EXPECT_EQ(tally.repaired_pixels, on_cpu.repaired_pixels);
    }
  }
}

TEST_F(EveryKernel, ReducesOverSeveralLevels) {
  const std::vector<float> values(100003, 0.5F);
  const auto on_device = upload(values);
  EXPECT_EQ(gpu_statistics(0, on_device.get(), on_device.get(), std::ssize(values)).values.sum, 50001.5);
}

}  // namespace
}  // namespace tomonest::test
