#include <gmock/gmock.h>

#include <array>

#include "reconstruction/cuda/backprojector.hpp"
#include "reconstruction/cuda/device_arrays.hpp"
#include "reconstruction/projectors/strips/plan.hpp"
#include "reconstruction/projectors/texture/sizes.hpp"
#include "tests/cuda/gpu_test.hpp"
#include "tests/support/reference.hpp"

namespace tomonest::test {
namespace {

using Kernels = GpuTest;

/// The strips' weights are half floats.
constexpr double kHalfFloatStep = 0x1p-10;

/// More than one tile each way, ragged at every edge, and taller than the detector sees.
Rig awkward(Index views) {
  Rig rig;
  rig.geometry = {Beam::cone, 200,  400, 1, 1, even_angles(views, 0, 360.0 / static_cast<double>(views)),
                  57.8,       25.1, 0.7};
  rig.grid = {{261, 259, 70}, {0.22, 0.2, 0.5}, {}};
  return rig;
}

TEST_F(Kernels, AllAgreeWithFlatAndTilesToTheBit) {
  const Rig rig = awkward(300);
  const std::vector<float> projections = rig.projections(1);
  for (const Sampling sampling : kSamplings) {
    const std::vector<float> flat = fdk(on_gpu(rig.request(), sampling, kLaunches[0]), projections).voxels;
    for (const Launch& launch : kLaunches) {
      if (!exists(sampling, launch.kernel)) continue;
      const double difference = largest_share(fdk(on_gpu(rig.request(), sampling, launch), projections).voxels, flat);
      // A tensor core does not round, but drops up to 2^-23 of a sum in each product, and a view takes up to 1.5.
      const double rounding = sampling == Sampling::strips ? 300 * 1.5 * 0x1p-23 : 5e-6;
      EXPECT_LE(difference, launch.kernel != Kernel::blocks && launch.writes == Writes::partitioned ? 0 : rounding)
          << label(sampling, launch);
    }
  }
}

TEST_F(Kernels, GiveTheSameBytesInTheShortLaunchesThatAWatchdogNeeds) {
  ASSERT_EQ(why_no_child_grids(0), "");
  const Rig rig = awkward(60);
  const std::vector<float> projections = rig.projections(1);
  for (const Sampling sampling : kSamplings) {
    for (const Kernel kernel : {Kernel::tiles, Kernel::blocks, Kernel::flat}) {
      if (!exists(sampling, kernel)) continue;
      const Volume whole = fdk(on_gpu(rig.request(), sampling, {.kernel = kernel}), projections);
      const Volume parts = fdk(on_gpu(rig.request(), sampling, {.kernel = kernel, .most_updates = 1}), projections);
      EXPECT_TRUE(parts.voxels == whole.voxels) << label(sampling, {kernel});
    }
  }
}

TEST_F(Kernels, AStackOnTheGpuIsInspectedToo) {
  const Rig rig = awkward(60);
  std::vector<float> projections = rig.projections(1);
  std::fill_n(projections.begin() + 7 * rig.columns * rig.rows, rig.columns * rig.rows, 0);
  const auto stack = upload(projections);
  const auto volume = upload(std::vector<float>(rig.grid.voxels()));
  DeviceSink sink(volume.get(), rig.grid);
  Warnings warnings;
  fdk(on_gpu(rig.request(), Sampling::bilinear), DeviceSource(0, stack.get(), {rig.columns, rig.rows, 60}), sink,
      warnings.observer());
  EXPECT_THAT(warnings.text, testing::HasSubstr("view 7: blank"));
}

TEST_F(Kernels, EachVoxelIsWrittenOnceOrOnceByEachSharer) {
  Rig rig = awkward(8);
  rig.rows = 200;
  rig.geometry.central_row.reset();
  for (const std::array<Index, 3> size : {std::array<Index, 3>{1, 1, 1}, {5, 3, 3}, {261, 259, 70}}) {
    rig.grid = {size, {0.1, 0.1, 0.5}, {}};
    const SystemGeometry geometry = make_system_geometry(rig.scan(), rig.grid);
    const auto views = upload(std::vector(rig.columns * rig.rows * 8, 1.0F));
    const Index voxels = rig.grid.voxels();
    for (const Sampling sampling : kSamplings) {
      for (const Launch& launch : kLaunches) {
        if (!exists(sampling, launch.kernel)) continue;
        const bool by_strips = sampling == Sampling::strips;
        const auto volume = upload(std::vector(voxels, 2.0F));
        const auto counts = upload(std::vector(voxels, 0U));
        const Index children =
            cuda::backproject(geometry, views.get(), volume.get(),
                              {.sampling = sampling, .launch = launch, .write_counts = counts.get()});
        const unsigned sharers = launch.writes == Writes::partitioned ? 1 : launch.kernel == Kernel::blocks ? 2 : 4;
        EXPECT_TRUE(download(counts.get(), voxels) == std::vector(voxels, sharers)) << label(sampling, launch);
        EXPECT_LT(largest_share(download(volume.get(), voxels), std::vector(voxels, 10.0F)),
                  by_strips ? kHalfFloatStep : 1e-6)
            << label(sampling, launch);
        const CellShape tile = by_strips ? strips::plan_for(geometry, kH100SharedBytes).shape.tile() : kTile;
        const Index cells = Tiling(rig.grid.box(), launch.kernel == Kernel::blocks ? kBlock : tile).count();
        EXPECT_EQ(children, launch.kernel == Kernel::flat ? 0 : cells);
      }
    }
  }
}

TEST_F(Kernels, FiftyPartitionedRunsGiveTheSameBytes) {
  const Rig rig;
  const std::vector<float> projections = rig.projections(1);
  for (const auto& [sampling, kernel] : {std::pair{Sampling::packed, Kernel::tiles},
                                         {Sampling::packed, Kernel::blocks},
                                         {Sampling::packed, Kernel::flat},
                                         {Sampling::strips, Kernel::tiles}}) {
    const Request request = on_gpu(rig.request(), sampling, {kernel});
    const std::vector<float> first = fdk(request, projections).voxels;
    for (int run = 1; run < 50; ++run) ASSERT_TRUE(fdk(request, projections).voxels == first) << name_of(kernel);
  }
}

TEST_F(Kernels, SlabsBatchesAndWorkersChangeNoByte) {
  Rig rig = awkward(700);
  rig.rows = 51;
  rig.grid = {{61, 59, 70}, {0.9, 0.9, 0.5}, {}};
  const std::vector<float> noise = white_noise(rig.columns * rig.rows * 700);
  for (const Sampling sampling : kSamplings) {
    for (const Kernel kernel : {Kernel::tiles, Kernel::blocks}) {
      if (!exists(sampling, kernel)) continue;
      Request request = on_gpu(rig.request(), sampling, {kernel});
      const std::vector<float> whole = fdk(request, noise).voxels;
      request.settings.gpus = {0, 0};
      for (const auto& [depth, batch] : {std::pair{16, 24}, {7, 128}}) {
        EXPECT_TRUE(fdk_in_parts(request, noise, depth, batch) == whole)
            << label(sampling, {kernel}) << ", depth " << depth;
      }
    }
  }
}

TEST_F(Kernels, ExactIsWithinRoundingOfTheFloat64Reference) {
  Rig rig = awkward(60);
  rig.voxel_mean = false;
  rig.grid = {{67, 61, 60}, {0.9, 0.8, 0.5}, {1, -2, 0.3}};
  for (const Beam beam : {Beam::cone, Beam::parallel}) {
    rig.geometry.beam = beam;
    const std::vector<float> noise = white_noise(rig.columns * rig.rows * 60);
    Request request = on_gpu(rig.request(), Sampling::exact);
    request.settings.mask = false;
    request.corrections.truncation = Truncation::none;
    const double error =
        relative_rmse(fdk(request, noise).voxels, reference_fdk(rig.geometry, rig.columns, rig.rows, noise, rig.grid));
    std::cout << name_of(beam) << ": exact is " << error << " from the reference\n";
    EXPECT_LT(error, 1e-4);
  }
}

TEST_F(Kernels, AWildPixelSpoilsNoOtherSlice) {
  const Rig rig;
  const std::vector<float> sound = rig.projections(1);
  std::vector<float> spoilt = sound;
  spoilt[(rig.rows + 14) * rig.columns + 50] = 1e6;  // in a view that the survey does not read
  for (const Sampling sampling : {Sampling::packed, Sampling::strips}) {
    const auto last_slice = [&](const std::vector<float>& projections) {
      const std::vector<float> voxels = fdk(on_gpu(rig.request(), sampling), projections).voxels;
      EXPECT_EQ(*std::max_element(voxels.begin(), voxels.end()) > 100, &projections == &spoilt);
      return std::vector(voxels.end() - rig.grid.slice_voxels(), voxels.end());
    };
    EXPECT_LT(relative_rmse(last_slice(spoilt), last_slice(sound)), kHalfFloatStep) << name_of(sampling);
  }
}

TEST_F(Kernels, TheLastSliceOfAVolumePastTwoToThe32IsRightUnsplit) {
  Rig rig;
  rig.geometry.angles_deg = even_angles(24, 0, 15);
  rig.grid = {{2050, 2050, 1030}, {0.02, 0.02, 0.01}, {}};
  if (free_gpu_memory(0) < 18 * kGiB) GTEST_SKIP() << "it needs 18 GiB of GPU memory";
  const std::vector<float> projections = rig.projections();
  const auto volume = std::static_pointer_cast<float>(allocate_on_gpu(0, rig.grid.voxels() * kFloatBytes));
  Rig last = rig;
  last.grid.size[2] = 1;
  last.grid.center_mm.z = rig.grid.position(2, 1029);
  const std::vector<float> expected = fdk(last.request(), projections).voxels;
  for (const Kernel kernel : {Kernel::tiles, Kernel::flat}) {
    DeviceSink sink(volume.get(), rig.grid);
    fdk(on_gpu(rig.request(), Sampling::exact, {kernel}), ArraySource(projections.data(), {rig.columns, rig.rows, 24}),
        sink);
    const auto last_slice = [&] {
      return download(volume.get() + 1029 * rig.grid.slice_voxels(), rig.grid.slice_voxels());
    };
    EXPECT_LT(relative_rmse(last_slice(), expected), 1e-4);
    fdk(on_gpu(rig.request(), Sampling::strips, {kernel}), ArraySource(projections.data(), {rig.columns, rig.rows, 24}),
        sink);
    EXPECT_LT(relative_rmse(last_slice(), expected), 1e-2);
  }
}

TEST_F(Kernels, ReductionsOfAnyLengthEqualTheCpus) {
  for (const Index count : {Index{1}, Index{2}, Index{31}, (Index{1} << 25) + 1}) {
    std::vector<float> values = white_noise(count, 1);
    const std::vector<float> reference = white_noise(count, 2);
    values.back() = 9;
    if (count > 2) values[count / 2] = NAN;
    const Statistics expected = statistics(values.data(), reference.data(), count);
    const Statistics found = gpu_statistics(0, upload(values).get(), upload(reference).get(), count);
    const auto exact = [](const Statistics& s) {
      return std::tuple(s.count, s.not_finite, s.values.range.low, s.values.range.high, s.largest_difference,
                        s.largest_at);
    };
    EXPECT_EQ(exact(found), exact(expected));
    EXPECT_NEAR(found.values.sum, expected.values.sum, 1e-15 * static_cast<double>(count));
    EXPECT_NEAR(found.squared_difference, expected.squared_difference, 1e-13 * expected.squared_difference);
  }
}

TEST_F(Kernels, AReductionOfMoreThanTwoToThe32ElementsIsRight) {
  constexpr Index kPart = Index{1} << 24;
  constexpr Index kCount = 257 * kPart;
  if (free_gpu_memory(0) < 18 * kGiB) GTEST_SKIP() << "it needs 18 GiB of GPU memory";
  const auto values = std::static_pointer_cast<float>(allocate_on_gpu(0, (kCount + 1) * kFloatBytes));
  const auto ones = upload(std::vector(kPart, 1.0F));
  for (Index at = 0; at < kCount; at += kPart) copy_with_gpu(0, values.get() + at, ones.get(), kPart * kFloatBytes);
  const float last = -5;
  copy_with_gpu(0, values.get() + kCount, &last, kFloatBytes);
  const Statistics found = gpu_statistics(0, values.get() + 1, values.get(), kCount);
  EXPECT_EQ(found.count, kCount);
  EXPECT_EQ(found.values.sum, static_cast<double>(kCount - 6));
  EXPECT_EQ(found.values.range.low, -5);
  EXPECT_EQ(found.squared_difference, 36);
  EXPECT_EQ(found.largest_at, kCount - 1);
}

}  // namespace
}  // namespace tomonest::test
