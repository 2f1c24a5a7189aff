#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <algorithm>

#include "tests/support/reference.hpp"
#include "tests/support/scenes.hpp"

namespace tomonest::test {
namespace {

using testing::HasSubstr;

struct Case {
  const char* name;
  void (*change)(Rig&);
};

void half_fan(Rig& s, double axis) {
  s.geometry.angles_deg = even_angles(360, 0, 1);
  s.geometry.axis_column = axis;
  s.columns = 64;
}

class Geometries : public testing::TestWithParam<Case> {};

TEST_P(Geometries, GiveTheRightGreyValueInTheRightPlace) {
  Rig rig;
  GetParam().change(rig);
  Warnings warnings;
  EXPECT_TRUE(shows_rod_and_beads(fdk(rig.request(), rig.projections(), warnings.observer())));
  EXPECT_EQ(warnings.text, "");
}

INSTANTIATE_TEST_SUITE_P(
    Cpu, Geometries,
    testing::Values(
        Case{"plain", [](Rig&) {}}, Case{"backwards", [](Rig& s) { s.geometry.angles_deg = even_angles(181, 77, -2); }},
        Case{"uneven",
             [](Rig& s) {
               s.geometry.angles_deg = even_angles(90, 180, 2);
               for (const double angle : even_angles(360, 179.5, -0.5)) s.geometry.angles_deg.push_back(angle);
             }},
        Case{"wide_cone",
             [](Rig& s) { s.geometry = {Beam::cone, 60, 120, 1, 1, even_angles(240, 0, 1.5), {}, {}, 0}; }},
        Case{"offset_and_rolled",
             [](Rig& s) { s.geometry = {Beam::cone, 200, 400, 1, 1, even_angles(180, 0, 2), 58.7, 21.2, -2}; }},
        Case{"oblong",
             [](Rig& s) {
               s.grid = {{71, 109, 19}, {0.6, 0.4, 0.7}, {0.3, -0.6, 0.2}}, s.geometry.pixel_height_mm = 1.4;
             }},
        Case{"parallel",
             [](Rig& s) { s.geometry = {Beam::parallel, 0, 0, 0.5, 0.5, even_angles(181, 0, 1), 53.3, {}, 1}; }},
        Case{"parallel_200_degrees",
             [](Rig& s) { s.geometry = {Beam::parallel, 0, 0, 0.5, 0.5, even_angles(286, 0, 0.7), {}, {}, 0}; }},
        Case{"short", [](Rig& s) { s.geometry.angles_deg = even_angles(197, 300, 1), s.geometry.axis_column = 57.5; }},
        Case{"short_backwards", [](Rig& s) { s.geometry.angles_deg = even_angles(230, 100, -1); }},
        Case{"half_fan_left", [](Rig& s) { half_fan(s, 11.3); }},
        Case{"half_fan_right_rolled", [](Rig& s) { half_fan(s, 50.6), s.geometry.roll_deg = 1.5; }},
        Case{"half_fan_parallel",
             [](Rig& s) { s.geometry = {Beam::parallel, 0, 0, 0.5, 0.5, {}, {}, {}, 0}, half_fan(s, 12.2); }}),
    [](const auto& info) { return info.param.name; });

TEST(Fdk, EveryInstructionSetIsWithinRoundingOfTheFloat64Reference) {
  for (const double rows_per_voxel : {0.6, 1.0, 1.9, 3.0}) {
    for (const double roll : {0.0, 1.2}) {
      Rig rig{.voxel_mean = false};
      rig.geometry = {Beam::cone, 70, 140, 1, 1 / rows_per_voxel, even_angles(24, 5, 15), 19.3, 17.6, roll};
      rig.columns = 41;
      rig.rows = 37;
      rig.grid = {{37, 33, 45}, {0.5, 0.6, 0.5}, {1, -1, 0.3}};
      const std::vector<float> noise = white_noise(Index{24} * 41 * 37);
      Request request = rig.request();
      request.settings.mask = false;
      request.corrections.truncation = Truncation::none;
      const std::vector<float> expected = reference_fdk(rig.geometry, 41, 37, noise, rig.grid);
      for (auto targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
        hwy::SetSupportedTargetsForTest(targets & -targets);
        hwy::GetChosenTarget().Update(targets & -targets);
        EXPECT_LT(relative_rmse(fdk(request, noise).voxels, expected), 2e-5) << hwy::TargetName(targets & -targets);
      }
      hwy::SetSupportedTargetsForTest(0);
      hwy::GetChosenTarget().Update(hwy::SupportedTargets());
    }
  }
}

TEST(Fdk, RowsThatRunDownTheAxisGiveTheSameVolumeInAnySlabs) {
  for (const double roll : {0.0, 2.0, -2.0}) {
    Rig rig;
    rig.geometry.angles_deg = even_angles(12, 0, 30);
    rig.geometry.roll_deg = roll;
    rig.grid = {{45, 43, 70}, {1.5, 1.5, 0.55}, {}};
    Request request = rig.request();
    request.settings = {.filter = Filter::none, .mask = false, .device = Device::cpu, .sum_views = true};
    const std::vector<float> noise = white_noise(12 * rig.rows * rig.columns);
    const std::vector<float> expected = fdk(request, noise).voxels;
    EXPECT_TRUE(fdk_in_parts(request, noise, 7, 5) == expected) << roll;

    std::vector<float> mirrored = noise;
    for (Index row = 0; row < 12 * rig.rows; ++row) {
      const Index other = row + rig.rows - 1 - 2 * (row % rig.rows);
      std::copy_n(&noise[other * rig.columns], rig.columns, &mirrored[row * rig.columns]);
    }
    for (View& view : request.scan.views) view.row_step = -1 * view.row_step;
    const std::vector<float> whole = fdk(request, mirrored).voxels;
    EXPECT_LT(relative_rmse(whole, expected), 2e-5) << roll;
    EXPECT_TRUE(fdk_in_parts(request, mirrored, 7, 5) == whole) << roll;
  }
}

TEST(Fdk, VectorsMayBeTiltedMirroredAndAboutAnotherAxis) {
  Rig rig;
  Request request = rig.request();
  for (View& view : request.scan.views) {
    const Vec3 beam = unit(view.detector_center - view.source);
    view.row_step = -1 * (std::cos(0.2) * view.row_step + std::sin(0.2) * beam);
    view.column_step = -1 * (std::cos(0.1) * view.column_step + std::sin(0.1) * beam);
    view.source = view.source + Vec3{2, -1, 0};
    view.detector_center = view.detector_center + Vec3{2, -1, 0};
  }
  EXPECT_TRUE(shows_rod_and_beads(fdk(request, project_all(rig.phantom, request.scan))));
}

TEST(Fdk, SlabsAndBatchesChangeNoByteWithEveryCorrectionOn) {
  Rig rig;
  rig.geometry.roll_deg = 1;
  rig.rows = 61;
  rig.grid.size[2] = 71;
  std::vector<float> counts = rig.projections(1);
  const std::vector<float> noise = white_noise(std::ssize(counts));
  for (std::size_t i = 0; i < counts.size(); ++i)
    counts[i] = i % 997 == 0 ? 0 : 1000 * std::exp(-counts[i]) + 20 * noise[i];
  Request request = rig.request();
  request.corrections = {.values = Values::intensity,
                         .estimate_white_level = true,
                         .crop = PixelRegion{{1, 111}, {2, 60}},
                         .binning = 2,
                         .bad_pixels = true,
                         .outlier_threshold = 0.02,
                         .outlier_size = 5,
                         .rings = 3,
                         .beam_hardening = {0, 1, 0.1},
                         .truncation = Truncation::extend};
  Tally whole;
  const std::vector<float> expected = fdk_in_parts(request, counts, 71, 180, &whole);
  for (const auto& [depth, batch] : {std::pair{16, 7}, {5, 64}, {1, 180}}) {
    Tally parts;
    EXPECT_TRUE(fdk_in_parts(request, counts, depth, batch, &parts) == expected) << depth;
    EXPECT_EQ(parts.repaired_pixels, whole.repaired_pixels);
  }
}

TEST(Fdk, ValuesScaleExactlyWithTheData) {
  const Rig rig;
  std::vector<float> projections = rig.projections(1);
  std::vector<float> expected = fdk(rig.request(), projections).voxels;
  for (std::vector<float>* values : {&projections, &expected}) {
    for (float& value : *values) value *= 1 << 30;
  }
  EXPECT_TRUE(fdk(rig.request(), projections).voxels == expected);
}

TEST(Fdk, NoFilterGivesTheMeanLineIntegralAndTheMaskZeroesTheCorners) {
  Rig rig;
  rig.grid.size = {121, 121, 3};
  Request request = rig.request();
  request.settings.filter = Filter::none;
  const Volume volume = fdk(request, std::vector(rig.columns * rig.rows * 180, 3.0F));
  EXPECT_NEAR(volume.at(80, 70, 1), 3, 1e-5);
  EXPECT_EQ(volume.at(10, 10, 1), 0);
}

TEST(Fdk, TheDefaultGridIsTheFieldOfViewInPixelsAtTheAxis) {
  Request request = Rig().request();
  request.grid = {};
  const Grid grid = resolve_grid(request);
  EXPECT_THAT(grid.size, testing::ElementsAre(111, 111, 48));
  EXPECT_NEAR(grid.voxel_mm.x, 0.5, 1e-9);
}

TEST(Fdk, RefusesVolumesThatCannotBeRight) {
  const Rig rig;
  const std::vector<float> projections = rig.projections(1);
  Request request = rig.request();
  request.grid.center_mm.z = 500;
  EXPECT_THAT(refusal([&] { fdk(request, projections); }), HasSubstr("outside the field of view"));
  request = rig.request();
  request.settings.mask = false;
  request.grid.voxel_mm = {5, 5, 5};
  EXPECT_THAT(refusal([&] { fdk(request, projections); }), HasSubstr("reaches the source"));
}

TEST(Statistics, HaveTheirDefinedValues) {
  const std::vector<float> values{1, 2, NAN, 7, 4};
  const std::vector<float> reference{1, 4, 0, 5, 4};
  const Statistics found = statistics(values.data(), reference.data(), 5);
  EXPECT_EQ(found.not_finite, 1);
  EXPECT_EQ(found.values.sum, 14);
  EXPECT_EQ(found.largest_at, 1);
  EXPECT_DOUBLE_EQ(found.relative_rmse(), std::sqrt(8.0 / 58));
  EXPECT_DOUBLE_EQ(found.psnr(), 20 * std::log10(4 / std::sqrt(2.0)));
  EXPECT_DOUBLE_EQ(found.correlation(), 11 / std::sqrt(21.0 * 9));
}

}  // namespace
}  // namespace tomonest::test
