#include <fmt/format.h>
#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "reconstruction/cuda/backprojector.hpp"
#include "reconstruction/projectors/strips/plan.hpp"
#include "reconstruction/projectors/texture/sizes.hpp"
#include "tests/cuda/gpu_test.hpp"
#include "tests/support/accuracy_cases.hpp"

namespace tomonest::test {
namespace {

using Strips = GpuTest;

strips::Plan plan_of(const Request& request, const std::vector<float>& projections) {
  const ArraySource source(projections.data(), {request.scan.columns, request.scan.rows, request.scan.view_count()});
  return strips::plan_for(geometry_for(request, source), kH100SharedBytes);
}

TEST_F(Strips, AreAsTrueAsExactWhereTheirPlanSaysSo) {
  int taken = 0;
  for (const AccuracyCase& geometry : accuracy_cases()) {
    const Rig& rig = geometry.rig;
    const std::vector<float> projections = rig.projections();
    const strips::Plan plan = plan_of(rig.request(), projections);
    if (!plan.inaccuracy.empty()) continue;
    ++taken;
    const std::vector<float> truth = rig.truth();
    const auto error = [&](Sampling sampling) {
      return relative_rmse(fdk(on_gpu(rig.request(), sampling), projections).voxels, truth);
    };
    const double ratio = error(Sampling::strips) / error(Sampling::exact);
    fmt::print("{}: RMSE {:+.2f}%, by the model {:+.2f}%\n", geometry.label, 100 * (ratio - 1),
               100 * (plan.error_ratio - 1));
    EXPECT_LT(ratio, 1 / rig.geometry.pixel_height_mm <= 1.1 ? 1.015 : 1.05) << geometry.label;
  }
  EXPECT_GT(taken, 100);
}

/// A region of 192 x 192 x 112 voxels, off the axis and above the central plane, in a scan of 512 columns.
Rig region(double source_mm, double voxel_mm, double roll_deg) {
  return {.geometry = {.beam = source_mm > 0 ? Beam::cone : Beam::parallel,
                       .source_to_axis_mm = source_mm,
                       .source_to_detector_mm = source_mm,
                       .angles_deg = even_angles(301, 0, 360.0 / 301),
                       .central_row = 60.3,
                       .roll_deg = roll_deg},
          .columns = 512,
          .rows = 200,
          .grid = {.size = {192, 192, 112}, .voxel_mm = {voxel_mm, voxel_mm, voxel_mm}, .center_mm = {30, -20, 20}},
          .phantom = {{.solid = Solid::cylinder, .radii_mm = {240, 240, 1000}, .per_mm = 1}}};
}

std::vector<Rig> regions() {
  return {region(0, 1, 0),    region(0, 0.73, 0), region(0, 1, 0.5),    region(50000, 0.5, 0), region(50000, 1.02, 0),
          region(3000, 1, 0), region(1400, 1, 1), region(1000, 1.1, 0), region(700, 0.3, 0)};
}

TEST_F(Strips, KeepAFlatRegionsLevel) {
  for (const Rig& rig : regions()) {
    const std::vector<float> projections = rig.projections(1);
    const std::vector<float> exact = fdk(on_gpu(rig.request(), Sampling::exact), projections).voxels;
    const std::vector<float> ours = fdk(on_gpu(rig.request(), Sampling::strips), projections).voxels;
    double worst = 0;
    for (Index first = 0; first < std::ssize(ours); first += rig.grid.slice_voxels()) {
      const auto sum = [&](const std::vector<float>& voxels) {
        return std::accumulate(&voxels[first], &voxels[first] + rig.grid.slice_voxels(), 0.0);
      };
      worst = std::max(worst, std::abs(sum(ours) / sum(exact) - 1));
    }
    fmt::print("source {}, voxel {}: the worst slice is {:.4f}% off\n", rig.geometry.source_to_axis_mm,
               rig.grid.voxel_mm.x, 100 * worst);
    EXPECT_LT(worst, 1e-3);
  }
}

TEST_F(Strips, GiveEachSliceAndEachPatchOfABrickTheSameNoise) {
  constexpr Index kPatchesAlongX = strips::kBrickX / strips::kPatchSide;
  for (const Rig& rig : regions()) {
    Request request = on_gpu(rig.request(), Sampling::strips);
    request.corrections.truncation = Truncation::none;
    std::vector<double> by_slice(rig.grid.size[2]);
    std::vector<double> by_patch(Index{strips::kWarps} * strips::kWarpPatches);
    // Neighbours share their noise where voxels are fine, so those need more draws.
    const auto draws = static_cast<unsigned>(4 / std::min(rig.grid.voxel_mm.x, 1.0));
    for (unsigned seed = 1; seed <= draws; ++seed) {
      const std::vector<float> voxels = fdk(request, white_noise(rig.columns * rig.rows * 301, seed)).voxels;
      for (Index i = 0; i < std::ssize(voxels); ++i) {
        const Index x = i % rig.grid.size[0] % strips::kBrickX / strips::kPatchSide;
        const Index y = i / rig.grid.size[0] % rig.grid.size[1] % strips::kBrickY / strips::kPatchSide;
        by_slice[i / rig.grid.slice_voxels()] += voxels[i] * voxels[i];
        by_patch[y * kPatchesAlongX + x] += voxels[i] * voxels[i];
      }
    }
    const auto variation = [](const std::vector<double>& squares) {
      const auto [low, high] = std::minmax_element(squares.begin(), squares.end());
      return std::sqrt(*high / *low) - 1;
    };
    fmt::print("source {}, voxel {}: noise varies by {:.2f}% along z and {:.2f}% across a brick\n",
               rig.geometry.source_to_axis_mm, rig.grid.voxel_mm.x, 100 * variation(by_slice),
               100 * variation(by_patch));
    EXPECT_LT(variation(by_slice), 0.02);
    EXPECT_LT(variation(by_patch), 0.02);
  }
}

TEST_F(Strips, ServeRandomGeometriesWithTheSameBytesInAnyParts) {
  std::set<strips::Form> forms;
  std::set<int> runs;
  int compared = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    const auto draw = [&](double low, double high) { return std::uniform_real_distribution(low, high)(random); };
    const auto count = [&](double low, double high) { return static_cast<Index>(draw(low, high)); };
    const double source = seed % 4 == 0 ? 0 : std::exp(draw(std::log(150), std::log(4000)));
    const double voxel = std::exp(draw(std::log(0.2), std::log(2.5)));
    Rig rig{.geometry = {.beam = source > 0 ? Beam::cone : Beam::parallel,
                         .source_to_axis_mm = source,
                         .source_to_detector_mm = source,
                         .angles_deg = even_angles(count(1, 90), draw(0, 360), draw(-7, 7)),
                         .central_row = draw(-40, 120),
                         .roll_deg = seed % 3 == 0 ? 0 : draw(-6, 6)},
            .columns = count(9, 150),
            .rows = count(1, 100),
            .grid = {.size = {count(1, 80), count(1, 80), count(1, 130)},
                     .voxel_mm = {voxel, voxel * draw(0.7, 1), draw(0.3, 2)},
                     .center_mm = {draw(-20, 20), draw(-20, 20), draw(-10, 10)}}};
    Request request = rig.request();
    request.settings = {.filter = Filter::none, .mask = false, .sum_views = true};
    if (seed % 11 == 0) {
      rig.geometry.tilt_deg = draw(10, 60);
      request.scan = rig.scan();
    }
    const double tilt = seed % 5 == 0 ? draw(-0.2, 0.2) : 0;
    for (View& view : request.scan.views)
      view.row_step = (seed % 7 == 0 ? -1 : 1) * view.row_step + tilt * unit(view.source);
    // Smooth, so that any sampling that finds the right place gives about the same value.
    std::vector<float> views(rig.columns * rig.rows * request.scan.view_count());
    for (Index i = 0; i < std::ssize(views); ++i) {
      const auto bump = [](Index at, Index size) {
        return std::pow(std::sin(kPi * static_cast<double>(at + 1) / static_cast<double>(size + 1)), 2);
      };
      views[i] = static_cast<float>(bump(i % rig.columns, rig.columns) * bump(i / rig.columns % rig.rows, rig.rows));
    }
    const strips::Plan plan = plan_of(request, views);
    if (!plan.usable) continue;
    forms.insert(plan.shape.form);
    runs.insert(plan.shape.run);
    SCOPED_TRACE(fmt::format("seed {}, form {}, run {}", seed, static_cast<int>(plan.shape.form), plan.shape.run));
    const std::vector<float> exact = fdk(on_gpu(request, Sampling::exact), views).voxels;
    const std::vector<float> ours = fdk(on_gpu(request, Sampling::strips), views).voxels;
    const double most = statistics(ours.data(), exact.data(), std::ssize(ours)).largest_difference;
    if (rig.rows >= 40 && rig.columns >= 40) {
      ++compared;
      EXPECT_LT(most, 0.02 * static_cast<double>(request.scan.view_count()));
    }
    const std::vector<float> noise = white_noise(std::ssize(views), seed);
    EXPECT_TRUE(fdk_in_parts(on_gpu(request, Sampling::strips, {Kernel::flat}), noise, count(1, 60),
                             2 * count(1, 20)) == fdk(on_gpu(request, Sampling::strips), noise).voxels);
  }
  EXPECT_THAT(forms, testing::ElementsAre(strips::Form::plain, strips::Form::fine, strips::Form::level));
  EXPECT_THAT(runs, testing::IsSupersetOf(strips::kRuns));
  EXPECT_GE(compared, 10);
}

TEST_F(Strips, AndPackedKeepViewsOfAnySizeWhateverTheSurveySaw) {
  const Rig rig = region(3000, 1, 0);
  const Index pixels = rig.columns * rig.rows;
  const std::vector<float> sound = rig.projections(1);
  const SystemGeometry geometry = make_system_geometry(rig.scan(), rig.grid);
  for (const auto& [surveyed, others] :
       {std::pair{0.0F, 1e-9F}, {0.0F, 1e6F}, {1e-9F, 1e6F}, {1e6F, 1e-9F}, {1e-20F, 1e-20F}}) {
    std::vector<float> views = sound;
    for (Index i = 0; i < std::ssize(views); ++i) {
      const Index eighth = (i / pixels * 8 + 7) / 301;
      views[i] *= eighth * 301 / 8 == i / pixels ? surveyed : others;
    }
    Request request = rig.request();
    request.settings = {.filter = Filter::none, .mask = false, .sum_views = true};
    const std::vector<float> exact = fdk(on_gpu(request, Sampling::exact), views).voxels;
    for (const Sampling sampling : {Sampling::strips, Sampling::packed}) {
      SCOPED_TRACE(fmt::format("{}, {} and {}", name_of(sampling), surveyed, others));
      EXPECT_LT(relative_rmse(fdk(on_gpu(request, sampling), views).voxels, exact), 1e-3);
      const auto volume = upload(std::vector<float>(exact.size()));
      cuda::backproject(geometry, upload(views).get(), volume.get(), {sampling});
      EXPECT_LT(relative_rmse(download(volume.get(), std::ssize(exact)), exact), 1e-3);
    }
  }
}

}  // namespace
}  // namespace tomonest::test
