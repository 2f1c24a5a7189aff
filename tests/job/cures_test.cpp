#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "tests/support/lab_files.hpp"
#include "tests/support/operators.hpp"

namespace tomonest::test {
namespace {

using Assignments = std::vector<std::string>;

/// A cone's whole turn about the middle column.
Rig plain_rig() {
  Rig rig;
  rig.geometry = {Beam::cone, 200, 400, 1, 1, even_angles(180, 0, 2)};
  rig.columns = 112;
  rig.rows = 32;
  return rig;
}

Rig plain_half_turn() {
  Rig rig = plain_rig();
  rig.geometry = {Beam::parallel, 0, 0, 0.5, 0.5, even_angles(180, 0, 1)};
  return rig;
}

/// Gets a pixel's view, row and column, and its counts above the dark level.
using CountSpoiler = std::function<double(Index, Index, Index, double)>;

class Curing : public testing::Test {
 protected:
  void start(const Rig& rig) { sound = scan = LabScan(rig, {.photons = 50000}); }

  void spoil(const CountSpoiler& spoiler) {
    for (Index i = 0; i < std::ssize(scan.counts); ++i) {
      const Index pixel = i % scan.pixels();
      const double light =
          spoiler(i / scan.pixels(), pixel / scan.rig.columns, pixel % scan.rig.columns, scan.counts[i] - kDarkCounts);
      scan.counts[i] = kDarkCounts + static_cast<float>(std::round(light));
    }
  }

  void transpose() {
    const Index rows = scan.rig.rows;
    for (std::vector<float>* frames : {&scan.counts, &scan.flats, &scan.darks}) {
      const std::vector<float> upright = *frames;
      for (Index i = 0; i < std::ssize(upright); ++i) {
        const Index pixel = i % scan.pixels();
        (*frames)[i] = upright[i - pixel + pixel % rows * scan.rig.columns + pixel / rows];
      }
    }
    std::swap(scan.rig.rows, scan.rig.columns);
  }

  /// The scan gets just these cures, and they leave less than `share` of the error that it has as given.
  void expect_cured(const std::string& kinds, double share, const Assignments& assignments = {}) const {
    const std::vector<std::string> grid{"volume={size: [96, 96, 16], voxel_mm: 0.5}"};
    Assignments all = assignments;
    all.push_back(grid[0]);
    const LabFiles files(scan);
    const Cured cured = files.cured(all);
    ASSERT_EQ(cured.kinds(), kinds);
    const Volume expected = LabFiles(sound).as_given(grid).volume();
    EXPECT_LT(relative_rmse(cured.volume().voxels, expected.voxels),
              share * relative_rmse(files.as_given(all).volume().voxels, expected.voxels));
  }

  std::string kinds(const Assignments& assignments = {}) const { return LabFiles(scan).cured(assignments).kinds(); }

  LabScan sound{plain_rig(), {.photons = 50000}};
  LabScan scan = sound;
};

TEST_F(Curing, LeavesSoundScansAlone) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    const LabFiles files(random_sound_scan(seed));
    EXPECT_EQ(files.cured().kinds(), "") << "seed " << seed;
  }
}

TEST_F(Curing, LeavesSoundScansAloneThatImitateAFault) {
  const std::vector<std::pair<std::string, unsigned>> imitations{
      {"plates, whose part at mid-height mirrors from top to bottom", 401993},
      {"a short scan, whose search goes astray in the given sense", 301520},
      {"a half turn, whose ends lie far apart", 401315},
      {"a helix, whose opposite rays differ", 400288}};
  for (const auto& [what, seed] : imitations) EXPECT_EQ(LabFiles(random_sound_scan(seed)).cured().kinds(), "") << what;
}

TEST_F(Curing, FindsTheAxisOfARodAndOfATubeInAShortScan) {
  for (const unsigned seed : {600223, 600129, 600261}) {
    const LabScan moved = random_sound_scan(seed, true);
    const Cured cured = LabFiles(moved).cured({"geometry.axis_column=", "geometry.roll_deg="});
    EXPECT_NEAR(cured.job.circular->axis_column_in(moved.rig.columns), *moved.rig.geometry.axis_column, 0.3) << seed;
  }
}

TEST_F(Curing, IsNotSureOfAnAxisThatRoundingNoiseOrANarrowOverlapHasShifted) {
  for (const unsigned seed : {600234, 610225, 610979, 621447, 621486}) {
    const LabScan moved = random_sound_scan(seed, true);
    const Alignment found = LabFiles(moved).as_given({"geometry.axis_column="}).job.find_alignment({}, {});
    const bool is_right = std::abs(found.axis_column - *moved.rig.geometry.axis_column) < 0.5;
    EXPECT_TRUE(is_right || found.axis_confidence < kSureConfidence) << seed;
  }
}

TEST_F(Curing, FindsTheAxisAndTheRoll) {
  Rig rig = plain_rig();
  rig.geometry.axis_column = 58.3;
  rig.geometry.roll_deg = 1.5;
  start(rig);
  expect_cured("roll axis", 0.05, {"geometry.axis_column=", "geometry.roll_deg="});
}

TEST_F(Curing, FindsTheAxisOfAHalfTurnAndOfAHalfFan) {
  for (auto [rig, column] : {std::pair{plain_half_turn(), 52.2}, {plain_rig(), 90.6}}) {
    rig.geometry.axis_column = column;
    start(rig);
    const Cured cured = LabFiles(scan).cured({"geometry.axis_column="});
    ASSERT_EQ(cured.kinds(), "axis");
    EXPECT_NEAR(*cured.job.circular->axis_column, column, 0.1);
  }
}

TEST_F(Curing, ReplacesNoStatedAxis) {
  EXPECT_EQ(kinds({"geometry.axis_column=55.9"}), "");
  EXPECT_EQ(kinds({"geometry.axis_column=59"}), "!axis");
}

TEST_F(Curing, NegatesAnglesThatTurnTheWrongWay) {
  expect_cured("sense", 0.01, {"geometry.angles_deg={start: 0, step: -2}"});
}

TEST_F(Curing, TakesRadiansForRadians) {
  expect_cured("radians", 0.01, {"geometry.angles_deg={start: 0, arc: 6.283185307}"});
}

TEST_F(Curing, NegatesATiltOfTheWrongSign) {
  Rig rig = plain_rig();
  rig.rows = 96;
  rig.geometry.tilt_deg = 30;
  start(rig);
  EXPECT_EQ(kinds({"reconstruction.method=fbp"}), "");
  const Cured cured = LabFiles(scan).cured({"geometry.tilt_deg=-30", "reconstruction.method=fbp"});
  ASSERT_EQ(cured.kinds(), "tilt");
  EXPECT_EQ(cured.job.circular->tilt_deg, 30);
}

TEST_F(Curing, TransposesImagesThatTheAxisLiesAcross) {
  Rig rig = plain_rig();
  rig.rows = rig.columns;
  start(rig);
  transpose();
  expect_cured("transposed", 0.01);
  start(plain_rig());
  transpose();
  EXPECT_EQ(kinds({"geometry.axis_column=55.5"}), "transposed");
}

TEST_F(Curing, RepairsStuckPixels) {
  spoil([](Index, Index row, Index column, double light) {
    return row == 14 && column == 40 ? 65000 : row == 18 && column == 80 ? 900 : light;
  });
  expect_cured("stuck_pixels", 0.1);
}

TEST_F(Curing, RemovesZingers) {
  spoil([](Index view, Index row, Index column, double light) {
    return row == view * 7 % 32 && column == view * view % 109 + 1 ? light + 60000 : light;
  });
  expect_cured("zingers", 0.2);
}

TEST_F(Curing, TakesNoViewsBetweenZingersForRepeats) {
  start(plain_half_turn());
  spoil([](Index view, Index row, Index column, double light) {
    return view % 5 == 0 && row % 4 == 1 && column == (view * view + 17 * row) % 109 + 1 ? light + 60000 : light;
  });
  EXPECT_EQ(kinds(), "zingers");
}

TEST_F(Curing, DampsAPatternOfAllPixelsWithoutSmoothingARodsEdge) {
  const std::vector<float> gains = white_noise(scan.pixels());
  spoil([&](Index, Index row, Index column, double light) {
    return light * (1 + 0.03 * gains[row * scan.rig.columns + column]);
  });
  expect_cured("rings", 0.75);
}

TEST_F(Curing, RemovesRings) {
  const std::vector<float> gains = white_noise(scan.rig.columns);
  spoil([&](Index, Index, Index column, double light) {
    return light * (column % 17 == 3 ? 1 + 0.1 * gains[column] : 1);
  });
  expect_cured("rings", 0.3);
}

TEST_F(Curing, TakesNoWireAndNoTubeForARing) {
  for (const double off : {0.0, 0.3, 1.0}) {
    Rig rig = plain_half_turn();
    rig.phantom = {{Solid::cylinder, {off, 0, 0}, {0.4, 0.4, 50}, {}, 30 * kWater},
                   {Solid::cylinder, {0, off, 0}, {15, 15, 50}, {}, 3 * kWater},
                   {Solid::cylinder, {0, off, 0}, {14.5, 14.5, 50}, {}, -3 * kWater}};
    start(rig);
    EXPECT_EQ(kinds(), "") << off;
  }
}

TEST_F(Curing, GivesStarvedRaysTheFewestCounts) {
  Rig rig = plain_rig();
  rig.phantom.push_back({Solid::cylinder, {-8, 3, 0}, {2, 2, 50}, {}, 5});
  start(rig);
  const Cured cured = LabFiles(scan).cured();
  ASSERT_EQ(cured.kinds(), "starved_rays");
  // The noise of the mean of four darks, of one count each.
  EXPECT_NEAR(cured.job.request.corrections.least_counts, 0.5, 0.25);
}

TEST_F(Curing, LeavesOutDarkViewsAndFlatsAmongTheViews) {
  spoil([](Index view, Index, Index, double light) { return view == 40 || view == 41 ? 0 : light; });
  expect_cured("dark_views", 0.1);
  std::copy_n(scan.flats.begin(), scan.pixels(), scan.view(100).begin());
  const Cured cured = LabFiles(scan).cured();
  EXPECT_FALSE(cured.is_withheld());
  EXPECT_EQ(cured.job.source->shape().views, 177);
  EXPECT_EQ(kinds({"projections.views={skip: []}"}), "!dark_views !blank_views");
}

TEST_F(Curing, LeavesOutAnOddFlat) {
  std::fill_n(scan.flats.begin() + scan.pixels(), scan.pixels(), kDarkCounts);
  expect_cured("odd_flats", 0.1);
}

TEST_F(Curing, ScalesEachViewByItsAir) {
  spoil([](Index view, Index, Index, double light) { return light * (1 - 0.001 * static_cast<double>(view)); });
  expect_cured("air_drift", 0.1);
}

TEST_F(Curing, MeasuresAnOffsetInVacuum) {
  sound.counts = with_noise(sound.rig.projections(), 50000);
  sound.flats = sound.darks = {};
  sound.settings = {};
  scan = sound;
  for (float& value : scan.counts) value += 0.7F;
  expect_cured("offset", 0.01);
  EXPECT_EQ(kinds({"projections.offset=0.7"}), "");
}

TEST_F(Curing, TakesASolverWhereDirectionsAreMissing) {
  Rig rig = plain_half_turn();
  rig.geometry.angles_deg = even_angles(120, 0, 1);
  start(rig);
  EXPECT_EQ(LabFiles(scan).cured().job.request.settings.method, Method::iterative);
  EXPECT_EQ(kinds({"reconstruction.method=fbp"}), "");
  EXPECT_EQ(kinds({"reconstruction.filter=hann"}), "!missing_directions");
  EXPECT_EQ(kinds({"projections.views={last: 20}"}), "!missing_directions");
}

TEST_F(Curing, WithholdsASampleWhoseLevelCannotBeKnown) {
  Rig rig = plain_half_turn();
  rig.phantom.push_back({Solid::cylinder, {}, {110, 110, 50}, {}, kWater / 2});
  start(rig);
  EXPECT_EQ(kinds(), "!wide_object");
  EXPECT_FALSE(LabFiles(scan).cured({"corrections.truncation=extend"}).is_withheld());
}

TEST_F(Curing, WithholdsUnderAPolynomialThatTurnsBack) {
  EXPECT_EQ(kinds({"corrections.beam_hardening=[0, 1, -1]"}), "!folded_hardening");
}

TEST_F(Curing, WithholdsAHelixThatRisesTheOtherWay) {
  Rig rig = plain_rig();
  rig.geometry.angles_deg = even_angles(360, 0, 3);
  rig.geometry.helix_mm_per_turn = 10;
  start(rig);
  EXPECT_EQ(kinds(), "");
  EXPECT_THAT(kinds({"geometry.helix_mm_per_turn=-10"}), testing::HasSubstr("!helix"));
}

}  // namespace
}  // namespace tomonest::test
