// Small enough for compute-sanitizer, which scripts/sanitize runs on these tests.
#include <numeric>

#include "reconstruction/device/cuda/encode.hpp"
#include "reconstruction/methods/knowledge.hpp"
#include "reconstruction/operators/batched/operators.hpp"
#include "tests/cuda/gpu_test.hpp"
#include "tests/support/operators.hpp"
#include "tests/support/series_of_scans.hpp"

namespace tomonest::test {
namespace {

using EveryKernel = GpuTest;

/// Strips resample a rolled view along its rows too.
double most_error(Sampling sampling) {
  switch (sampling) {
    case Sampling::exact: return 1e-5;
    case Sampling::bilinear: return 1e-3;
    case Sampling::packed: return 2e-2;
    default: return 5e-2;
  }
}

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
  for (const Sampling sampling : kSamplings) {
    // With the source this near, strips need finer voxels.
    request.grid.voxel_mm = sampling == Sampling::strips ? Vec3{1.5, 1.5, 1.5} : rig.grid.voxel_mm;
    Tally on_cpu;
    const std::vector<float> expected = fdk_in_parts(request, counts, 21, 150, &on_cpu);
    for (const Launch& launch : kLaunches) {
      if (!exists(sampling, launch.kernel)) continue;
      Tally tally;
      const auto voxels = fdk_in_parts(on_gpu(request, sampling, launch), counts, 11,
                                       launch.kernel == Kernel::blocks ? 152 : 100, &tally);
      EXPECT_LT(relative_rmse(voxels, expected), most_error(sampling)) << label(sampling, launch);
      EXPECT_EQ(tally.repaired_pixels, on_cpu.repaired_pixels);
    }
  }
}

TEST_F(EveryKernel, GivesEachScanOfAKeptMethodTheVolumeOfAFreshOne) {
  for (const Index slices : {1, 6}) expect_kept_method_as_fresh({.device = Device::cuda}, slices);
}

TEST_F(EveryKernel, SumsAThinSlabAsItDoesAWholeRun) {
  const Rig rig{.geometry = {Beam::cone, 600, 1200, 2, 2, even_angles(30, 0, 12)},
                .columns = 40,
                .rows = 16,
                .grid = {{21, 19, 8}}};
  const std::vector<float> views = white_noise(rig.columns * rig.rows * 30);
  for (const Sampling sampling : {Sampling::packed, Sampling::bilinear, Sampling::exact}) {
    for (const Kernel kernel : {Kernel::tiles, Kernel::flat}) {
      const Request request = on_gpu(rig.request(), sampling, {kernel});
      EXPECT_TRUE(fdk_in_parts(request, views, 1, 30) == fdk_in_parts(request, views, 8, 30))
          << label(sampling, {kernel});
    }
  }
}

TEST_F(EveryKernel, CorrectsASolversViewsAsTheCpuDoes) {
  Rig rig{.geometry = {Beam::cone, 600, 1200, 2, 2, even_angles(24, 0, 15)},
          .columns = 54,
          .rows = 12,
          .grid = {{25, 25, 4}, {2, 2, 2}}};
  for (const Detector detector : {Detector::flat, Detector::cylinder}) {
    rig.geometry.detector = detector;
    std::vector<float> counts = rig.projections(1);
    // Dead pixels fill some bins, and half of others.
    for (Index i = 0; i < std::ssize(counts); ++i)
      counts[i] = i % 54 / 2 == 9 && i / 54 % 4 < 3 ? 0 : 1000 * std::exp(-counts[i]);
    Request request = rig.request();
    request.corrections = {
        .values = Values::intensity, .white_level = 1000, .binning = 2, .rings = 2, .beam_hardening = {0, 1, 0.1}};
    request.settings.method = Method::sirt;
    request.settings.passes = 2;
    const Solved on_cpu = solve(request, counts);
    const Solved solved = solve(on_gpu(request, Sampling::exact), counts);
    EXPECT_LT(relative_rmse(solved.voxels, on_cpu.voxels), most_error(Sampling::exact));
    EXPECT_EQ(solved.solution.tally.repaired_pixels, 24 * 9 * 2);
  }
}

TEST_F(EveryKernel, ProjectsBothWaysFromAnyDirection) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    XrayTransform transform(random_setting(seed).scan, {.size = {19, 35, 18}}, {.device = Device::cuda});
    EXPECT_LT(dot_mismatch(transform, seed), 1e-5) << seed;
  }
}

TEST_F(EveryKernel, SolvesOnStrips) {
  Rig rig;
  rig.columns = 27;
  rig.rows = 21;
  rig.grid = {{25, 25, 9}, {2, 2, 2}, {}};
  for (const double roll : {0, 2}) {
    rig.geometry = {Beam::cone, 600, 1200, 4, 4, even_angles(11, 0, 33), {}, {}, roll};
    Request request = rig.request();
    request.settings.method = Method::iterative;
    request.settings.passes = 1;
    const std::vector<float> projections = rig.projections();
    EXPECT_LT(
        relative_rmse(solve(on_gpu(request, Sampling::strips), projections).voxels, solve(request, projections).voxels),
        most_error(Sampling::strips));
  }
}

TEST_F(EveryKernel, SolvesARegionOnTwoWorkers) {
  const Rig rig{.geometry = {Beam::parallel, 0, 0, 0.8, 0.8, even_angles(28, 0, 180.0 / 28)},
                .columns = 72,
                .rows = 2,
                .grid = {{8, 8, 2}, {0.8, 0.8, 0.8}}};
  Request request = rig.request();
  request.settings.method = Method::iterative;
  request.settings.passes = 2;
  const std::vector<float> projections = rig.projections();
  Request shared = on_gpu(request, Sampling::exact);
  shared.settings.gpus = {0, 0};
  EXPECT_LT(relative_rmse(solve(shared, projections).voxels, solve(request, projections).voxels), 0.01);
}

TEST_F(EveryKernel, SolvesWithinAHullAndABound) {
  const Rig rig{.geometry = {Beam::parallel, 0, 0, 1.5, 1.5, even_angles(10, 0, 18)},
                .columns = 45,
                .rows = 3,
                .grid = {{41, 41, 3}, {1.5, 1.5, 1.5}}};
  const std::vector<float> projections = rig.projections();
  for (const Method method : {Method::iterative, Method::sirt}) {
    Request request = rig.request();
    request.settings.method = method;
    request.settings.passes = 2;
    request.settings.upper_per_mm = kWater;
    request.settings.knowledge = std::make_shared<const Knowledge>(Knowledge{.carves_hull = true});
    EXPECT_LT(
        relative_rmse(solve(on_gpu(request, Sampling::exact), projections).voxels, solve(request, projections).voxels),
        0.01);
  }
}

/// Calls use(settings, call, input, other input, output) on both devices, and compares the outputs.
template <class Use>
void expect_as_on_cpu(Index count, std::array<Index, 3> floats, const Use& use) {
  std::vector<float> first = white_noise(floats[0]);
  std::vector<float> second = white_noise(floats[1], 2);
  std::vector<float> made(floats[2]);
  const std::array placed{upload(first), upload(second), upload(made)};
  use(Settings{.device = Device::cuda}, batched::Call{count, DeviceStream{}}, placed[0].get(), placed[1].get(),
      placed[2].get());
  use(Settings{.device = Device::cpu}, batched::Call{count}, first.data(), second.data(), made.data());
  EXPECT_LT(relative_rmse(download(placed[2].get(), floats[2]), made), 1e-4);
}

TEST_F(EveryKernel, TakesBatchesAsTheCpuDoes) {
  struct Case {
    decltype(&batched::make_fbp) make;
    Index count, rows;
    double voxel_mm = 1, helix_mm = 0;
  };
  for (const Case& own : {Case{batched::make_plane_transform, 3, 1}, Case{batched::make_plane_transform, 7, 1},
                          Case{batched::make_plane_transform, 16, 1}, Case{batched::make_curved_transform, 2, 9},
                          Case{batched::make_fbp, 9, 1}, Case{batched::make_fbp, 2, 9, 2, 3}}) {
    const Scan scan = make_scan({.source_to_axis_mm = 60,
                                 .source_to_detector_mm = 60,
                                 .angles_deg = even_angles(40, 1, own.helix_mm != 0 ? 18 : 9),
                                 .detector = Detector::cylinder,
                                 .helix_mm_per_turn = own.helix_mm},
                                21, own.rows);
    const Grid grid{{13, 10, own.rows > 1 ? 3 : 1}, own.voxel_mm * Vec3{1, 1, 1}};
    const Index voxels = own.count * grid.voxels();
    const Index pixels = own.count * scan.columns * scan.rows * scan.view_count();
    expect_as_on_cpu(own.count, {voxels, 1, pixels},
                     [&](const Settings& settings, auto call, float* in, float*, float* out) {
                       own.make(scan, grid, settings, {})->to_views(in, out, call);
                     });
    expect_as_on_cpu(own.count, {pixels, 1, voxels},
                     [&](const Settings& settings, auto call, float* in, float*, float* out) {
                       own.make(scan, grid, settings, {})->to_volumes(in, out, call);
                     });
  }
}

TEST_F(EveryKernel, DifferentiatesByTheGeometryAsTheCpuDoes) {
  // Level rays along the axes cross each plane at a kink or halfway between two, where rounding decides nothing.
  const Scan scan = make_scan({.beam = Beam::parallel, .angles_deg = {0, 90, 180}}, 15, 6);
  const Grid grid{{13, 10, 4}};
  const Index pixels = scan.columns * scan.rows * scan.view_count();
  const Index numbers = 9 * scan.columns * scan.view_count();
  expect_as_on_cpu(1, {grid.voxels(), pixels, numbers},
                   [&](const Settings& settings, auto call, float* x, float* y, float* out) {
                     batched::make_derivatives(scan, grid, settings, {})->add_gradient(x, y, out, call);
                   });
  expect_as_on_cpu(1, {grid.voxels(), numbers, pixels},
                   [&](const Settings& settings, auto call, float* x, float* by, float* out) {
                     batched::make_derivatives(scan, grid, settings, {})->project_change(x, by, out, call);
                   });
}

TEST_F(EveryKernel, SumsStripsOfEveryShape) {
  struct Case {
    /// 0 is a parallel beam.
    double source_mm = 0;
    Vec3 voxel_mm{1, 1, 1};
    double detector_tilt_deg = 0, tilt_deg = 0, helix_mm = 0;
  };
  for (const auto& [source, voxel, detector_tilt, tilt, helix] :
       {Case{4000}, Case{4000, {2, 2, 1}, 6}, Case{1000}, Case{400}, Case{4000, {3.6, 3.6, 1}}, Case{4000, {2, 2, 2}},
        Case{}, Case{0, {3, 3, 0.7}}, Case{.tilt_deg = 50}, Case{.source_mm = 4000, .helix_mm = 30}}) {
    const Rig rig{.geometry = {.beam = source > 0 ? Beam::cone : Beam::parallel,
                               .source_to_axis_mm = source,
                               .source_to_detector_mm = source,
                               .angles_deg = even_angles(38, 0, (helix > 0 ? 720.0 : 360.0) / 38),
                               .tilt_deg = tilt,
                               .helix_mm_per_turn = helix,
                               .detector_tilt_deg = detector_tilt},
                  .columns = 90,
                  .rows = 50,
                  .grid = {.size = {37, 29, 61}, .voxel_mm = voxel},
                  .phantom = {{.solid = Solid::cylinder, .radii_mm = {40, 40, 1000}, .per_mm = 1}}};
    Request request = rig.request();
    request.settings.filter = Filter::none;
    const std::vector<float> views = rig.projections(1);
    EXPECT_LT(relative_rmse(fdk(on_gpu(request, Sampling::strips), views).voxels, fdk(request, views).voxels),
              most_error(Sampling::strips))
        << source << ", " << voxel.x << ", " << tilt << ", " << helix;
  }
}

TEST_F(EveryKernel, FindsTheRangeAndEncodesAsTheHostDoes) {
  constexpr Index kPitch = 1001;
  constexpr Index kLength = 995;
  const std::vector<float> voxels = white_noise(3 * kPitch);
  const auto on_device = upload(voxels);
  const VoxelRange range = cuda::range_on_gpu(on_device.get(), std::ssize(voxels), nullptr);
  EXPECT_EQ(range.low, *std::min_element(voxels.begin(), voxels.end()));
  EXPECT_EQ(range.high, *std::max_element(voxels.begin(), voxels.end()));
  for (const PixelType type : {PixelType::uint8, PixelType::int16, PixelType::uint16, PixelType::float32}) {
    const Encoding encoding{.type = type, .gain = type == PixelType::uint8 ? 140.7 : 40000.3, .offset = 100.1};
    const Index band = kLength * bytes_of(type);
    std::vector<std::byte> expected(3 * band);
    Index clipped = 0;
    for (Index i = 0; i < 3; ++i) clipped += encoding.encode(&voxels[i * kPitch], kLength, &expected[i * band]);
    const auto stored = upload(std::vector<std::byte>(round_up(3 * band, 16)));
    const auto counts = upload(std::vector<int>(cuda::kEncoders));
    cuda::encode({.first = on_device.get(), .length = kLength, .pitch = kPitch, .bands = 3}, encoding, stored.get(),
                 counts.get(), nullptr);
    EXPECT_TRUE(download(stored.get(), 3 * band) == expected) << name_of(type);
    const std::vector<int> found = download(counts.get(), cuda::kEncoders);
    EXPECT_EQ(std::accumulate(found.begin(), found.end(), Index{0}), clipped);
  }
}

TEST_F(EveryKernel, ReducesOverSeveralLevels) {
  const std::vector<float> values(100003, 0.5F);
  const auto on_device = upload(values);
  EXPECT_EQ(gpu_statistics(0, on_device.get(), on_device.get(), std::ssize(values)).values.sum, 50001.5);
}

}  // namespace
}  // namespace tomonest::test
