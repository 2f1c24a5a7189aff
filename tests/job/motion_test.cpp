#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "reconstruction/core/series.hpp"
#include "reconstruction/geometry/shift_rows.hpp"
#include "tests/support/lab_files.hpp"
#include "tests/support/moved_rigs.hpp"

namespace tomonest::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// A long rod with pores. Lengths are in pixels at the axis.
Phantom porous_rod(double radius, double height, int pores, double largest) {
  const double per_mm = 0.7 / radius;
  Phantom phantom{{.solid = Solid::cylinder, .radii_mm = {radius, radius, 1000}, .per_mm = per_mm}};
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  std::uniform_real_distribution<double> either_way(-1, 1);
  while (std::ssize(phantom) <= pores) {
    const Vec3 at{radius * either_way(random), radius * either_way(random), height * either_way(random)};
    const double size = largest * (0.75 + 0.25 * either_way(random));
    if (norm(horizontal(at)) < radius - size - 1)
      phantom.push_back({.center_mm = at, .radii_mm = {size, size, size}, .per_mm = -per_mm});
  }
  return phantom;
}

/// One mm is a pixel at the axis.
Rig bench(Beam beam = Beam::cone, double arc_deg = 360, Index views = 72) {
  const double pixel = beam == Beam::cone ? 2 : 1;
  return {.geometry = {beam, 140, 280, pixel, pixel, even_angles(views, 0, arc_deg / static_cast<double>(views))},
          .columns = 64,
          .rows = 40,
          .phantom = porous_rod(22, 14, 30, 3)};
}

/// The stage moves, and not the detector.
ShiftRow by_stage(double across, double up) { return {across, up, 0, 0, across, 0, up}; }

Cured cured_by_default(const Rig& rig, const std::vector<std::string>& assignments = {}) {
  return LabFiles(LabScan(rig, {.photons = 50000, .gains = 0})).cured(assignments);
}

/// Returns the cured job.
Cured expect_motion_found(const Rig& rig, double most_error = 0.1, Range views = {0, kMaxViews}) {
  Cured cured = cured_by_default(rig);
  EXPECT_THAT(cured.kinds(), HasSubstr("motion"));
  EXPECT_THAT(cured.kinds(), Not(HasSubstr("!")));
  EXPECT_THAT(shift_errors(rig, cured, views), testing::Each(testing::Lt(most_error)));
  return cured;
}

TEST(Motion, JitterIsFoundOnEveryCircle) {
  Rig cylinder = bench();
  cylinder.geometry.detector = Detector::cylinder;
  for (const Rig& rig : {bench(), bench(Beam::cone, 210), bench(Beam::parallel, 180), cylinder}) {
    SCOPED_TRACE(fmt::format("{} beam, to {} degrees", name_of(rig.geometry.beam), rig.geometry.angles_deg.back()));
    const Cured cured = expect_motion_found(moved(rig, jitter(1.5, 1.5)));
    EXPECT_TRUE(cured.job.circular->sways.empty());
  }
}

TEST(Motion, JitterIsFoundInAHalfFan) {
  Rig rig = bench();
  rig.geometry.axis_column = 46;
  rig.phantom = porous_rod(36, 14, 60, 3);
  // No view holds the whole sample, so little tells of shifts that change slowly.
  expect_motion_found(moved(rig, jitter(1.5, 1.5)), 0.3);
}

TEST(Motion, JitterIsFoundWhereOneEdgeIsMostOfThePicture) {
  Rig rig = bench();
  rig.geometry.axis_column = 17;
  rig.phantom = porous_rod(32, 14, 10, 3);
  expect_motion_found(moved(rig, jitter(3, 3)), 0.3);
}

TEST(Motion, JitterIsFoundOnAHelix) {
  for (const Beam beam : {Beam::cone, Beam::parallel}) {
    Rig rig = bench(beam, 720, 144);
    rig.rows = 28;
    rig.geometry.helix_mm_per_turn = 14;
    rig.phantom = porous_rod(22, 30, 60, 3);
    // What lies at the two ends is seen from too few sides.
    expect_motion_found(moved(rig, jitter(1, 1)), 0.15, {18, 126});
  }
}

TEST(Motion, JitterIsFoundInLaminography) {
  Rig rig = bench(Beam::parallel);
  rig.geometry.tilt_deg = 30;
  rig.phantom = porous_rod(20, 2, 20, 2);
  rig.phantom[0].radii_mm.z = 4;
  expect_motion_found(moved(rig, jitter(1.5, 1.5)));
}

TEST(Motion, ATiltSeriesThatWandersFarIsAlignedAndItsRollIsFound) {
  Rig rig = bench(Beam::parallel, 140, 70);
  rig.columns = rig.rows = 96;
  rig.geometry.roll_deg = 3;
  rig.phantom = porous_rod(20, 22, 30, 4);
  rig.phantom[0].radii_mm = {20, 20, 28};
  Vec3 at;
  rig = moved(rig, [&](double /*time*/, const auto& normal) {
    at = {0.8 * at.x + 4 * normal(), 0.8 * at.y + 3 * normal()};
    return ShiftRow{at.x, at.y};
  });
  const Cured cured = cured_by_default(rig, {"geometry.roll_deg="});
  ASSERT_EQ(cured.kinds(), "roll motion missing_directions");
  EXPECT_NEAR(cured.job.circular->roll_deg, 3, 0.3);
  EXPECT_THAT(shift_errors(rig, cured), testing::Each(testing::Lt(0.4)));
}

TEST(Motion, AShakingStageChangesThePerspectiveToo) {
  const Rig rig =
      moved(bench(), [](double /*time*/, const auto& normal) { return by_stage(1.5 * normal(), 1.5 * normal()); });
  const CircularGeometry found = *expect_motion_found(rig).job.circular;
  ASSERT_FALSE(found.sways.empty());
  const auto longest = std::ranges::max_element(found.shifts, {}, [](const auto& shift) { return shift[0]; });
  EXPECT_NEAR(found.sways[longest - found.shifts.begin()].stage_mm.x / (*longest)[0], 1, 0.15);
}

TEST(Motion, ADriftAndAJumpAreUndoneAndWithholdNothing) {
  expect_motion_found(
      moved(bench(), [](double time, const auto& /*normal*/) { return by_stage(4 * time, -3 * time * time); }));
  const Rig jumped =
      moved(bench(), [](double time, const auto& /*normal*/) { return time < 0.3 ? ShiftRow{} : by_stage(3, 2); });
  expect_motion_found(jumped);
  EXPECT_THAT(cured_by_default(jumped, {"geometry.shifts=off"}).kinds(), HasSubstr("!jump"));
}

TEST(Motion, ATurnOfEachViewIsFound) {
  const Rig rig = moved(bench(), [](double /*time*/, const auto& normal) {
    return ShiftRow{normal(), normal(), normal()};
  });
  const CircularGeometry found = *expect_motion_found(rig).job.circular;
  ASSERT_FALSE(found.sways.empty());
  EXPECT_LT(
      spread(series_of({0, 72}, [&](Index i) { return found.sways[i].turn_deg - rig.geometry.sways[i].turn_deg; })),
      0.25);
}

TEST(Motion, DetailsThatBinningHidesAreUsedAtFullSize) {
  Rig rig = bench(Beam::parallel, 180, 200);
  rig.columns = 448;
  rig.rows = 64;
  rig.phantom = porous_rod(170, 34, 2500, 1.5);
  // The binned views show next to nothing of the rows, whose error would stay at 1.
  expect_motion_found(moved(rig, jitter(1, 1)), 0.35);
}

TEST(Motion, ItDoesNotPassForAnAxisAcrossTheImagesNorHideTheSense) {
  EXPECT_THAT(expect_motion_found(moved(bench(), jitter(0, 3))).kinds(), Not(HasSubstr("transposed")));
  const Rig rig = moved(bench(), jitter(1.5, 1.5));
  const Cured cured = cured_by_default(rig, {"geometry.angles_deg={start: 0, arc: -360}"});
  EXPECT_EQ(cured.job.circular->angles_deg, rig.geometry.angles_deg);
  EXPECT_THAT(shift_errors(rig, cured), testing::Each(testing::Lt(0.1)));
}

TEST(Motion, WhatIsStatedStays) {
  const Rig rig = moved(bench(), jitter(1.5, 1.5));
  const Cured off_axis = cured_by_default(rig, {"geometry.axis_column=29"});
  EXPECT_EQ(off_axis.kinds(), "motion");
  EXPECT_EQ(off_axis.job.circular->axis_column, 29);
  EXPECT_THAT(shift_errors(rig, off_axis), testing::Each(testing::Lt(0.1)));

  const std::string none = fmt::format("geometry.shifts={{dx: [{}]}}", fmt::join(Series(72), ", "));
  EXPECT_THAT(cured_by_default(rig, {none, "geometry.axis_column=31.5"}).kinds(), HasSubstr("!motion"));
  EXPECT_THAT(cured_by_default(rig, {"geometry.shifts=off"}).kinds(), Not(HasSubstr("motion")));
  EXPECT_EQ(cured_by_default(rig, {"inspection={cure: false, accept: all}"}).kinds(), "");
  EXPECT_EQ(cured_by_default(rig, {"inspection={cure: false, accept: all}", "geometry.shifts=auto"}).kinds(), "motion");
}

TEST(Motion, ItIsFoundPastViewsThatAreLeftOutAndInBinnedPixels) {
  Rig rig = moved(bench(), jitter(2, 2));
  const Cured cured = cured_by_default(rig, {"projections.views.skip=[0, 1]", "projections.binning=2"});
  for (int i = 0; i < 2; ++i) {
    rig.geometry.shifts.erase(rig.geometry.shifts.begin());
    rig.geometry.angles_deg.erase(rig.geometry.angles_deg.begin());
  }
  ASSERT_EQ(cured.job.circular->shifts.size(), 70);
  EXPECT_THAT(shift_errors(rig, cured), testing::Each(testing::Lt(0.25)));
}

TEST(Motion, TheThreadsAndTheBudgetChangeNothing) {
  const Rig rig = moved(bench(), jitter(1.5, 1.5));
  const ShiftRows found = shift_rows_of(*cured_by_default(rig).job.circular);
  ASSERT_FALSE(found.empty());
  for (const char* key : {"reconstruction.threads=1", "reconstruction.host_memory=16 MiB"})
    EXPECT_EQ(shift_rows_of(*cured_by_default(rig, {key}).job.circular), found) << key;
}

TEST(Motion, NoneIsFoundInNoiseOrInAHardenedBeam) {
  Rig faint = bench();
  faint.phantom = {{.solid = Solid::cylinder, .radii_mm = {2, 2, 1000}, .per_mm = 1e-3}};
  EXPECT_EQ(LabFiles(LabScan(faint, {.photons = 200, .gains = 0})).cured({"geometry.shifts=auto"}).kinds(), "");

  Rig plate = bench(Beam::cone, 210);
  plate.phantom = {{.solid = Solid::cylinder, .center_mm = {3, 4, 0}, .radii_mm = {22, 6, 1000}, .per_mm = 0.08}};
  const Cured hardened = cured_by_default(plate, {"corrections.beam_hardening=[0, 1, -0.1]", "geometry.shifts=auto"});
  EXPECT_EQ(hardened.kinds(), "");
  EXPECT_EQ(hardened.job.value_of("geometry.shifts"), "off");
}

TEST(Motion, WhatLiesOutsideTheFieldImitatesNoDeparture) {
  // Plates in a half fan, wires on the axis of a wide sample, and balls that leave the field of a short scan.
  for (const unsigned seed : {700237, 701879, 701284})
    EXPECT_EQ(LabFiles(random_sound_scan(seed)).cured().kinds(), "") << seed;
}

Cured cured_with_no_axis(const LabScan& scan) {
  return LabFiles(scan).cured({"geometry.axis_column=", "geometry.roll_deg="});
}

TEST(Motion, NoneMakesUpForAnAxisThatIsOff) {
  // Faint rods and wires, whose noise can be lined up, and a tube whose thin wall crosses pixels.
  for (const unsigned seed : {700275, 701677, 700515, 701177})
    EXPECT_THAT(cured_with_no_axis(random_sound_scan(seed, true)).kinds(), Not(HasSubstr("motion"))) << seed;
}

TEST(Motion, AHalfFanWhoseAxisIsNotKnownStaysWithheld) {
  // A smaller overlap would lower the misfit of each: by another axis, a steep roll, and either with motion.
  for (const unsigned seed : {700543, 700828, 700070, 701886})
    EXPECT_EQ(cured_with_no_axis(random_sound_scan(seed, true)).kinds(), "!axis") << seed;
}

TEST(Motion, AFitThatStaysAtAFalseAxisDoesNotPublishIt) {
  EXPECT_THAT(cured_with_no_axis(random_sound_scan(701609, true)).kinds(), HasSubstr("!axis"));
}

TEST(Motion, AHalfFanThatShakesTooMuchForOppositeRaysGetsItsAxisFromTheFit) {
  Rig rig = bench();
  rig.geometry.axis_column = 42;
  rig.phantom = porous_rod(32, 14, 60, 3);
  rig = moved(rig, jitter(3, 3));
  const Cured cured = cured_by_default(rig, {"geometry.axis_column="});
  ASSERT_EQ(cured.kinds(), "axis motion");
  EXPECT_THAT(shift_errors(rig, cured), testing::Each(testing::Lt(0.3)));
}

Rig home_built() {
  Rig rig = bench();
  rig.geometry.axis_column = 34;
  rig.geometry.central_row = 12;
  rig.geometry.roll_deg = 1;
  rig.geometry.detector_slant_deg = -5;
  return rig;
}

TEST(DetectorPlace, AllFourNumbersAreFound) {
  const Cured cured = cured_by_default(home_built(), {"geometry.axis_column=", "geometry.roll_deg="});
  EXPECT_THAT(cured.kinds(),
              testing::AllOf(HasSubstr("central_row slant"), Not(HasSubstr("motion")), Not(HasSubstr("!"))));
  const CircularGeometry& found = *cured.job.circular;
  EXPECT_NEAR(found.axis_column_in(64), 34, 0.1);
  EXPECT_NEAR(found.central_row_in(40), 12, 1);
  EXPECT_NEAR(found.roll_deg, 1, 0.15);
  EXPECT_NEAR(found.detector_slant_deg, -5, 0.7);
}

TEST(DetectorPlace, StatedNumbersStayAndAWrongOneIsAFinding) {
  EXPECT_EQ(cured_by_default(home_built(), {"geometry.central_row=12", "geometry.detector_slant_deg=-5"}).kinds(), "");
  const Cured wrong = cured_by_default(home_built(), {"geometry.central_row=22", "geometry.detector_slant_deg=-5"});
  EXPECT_EQ(wrong.kinds(), "!central_row");
  EXPECT_EQ(wrong.job.circular->central_row, 22);
}

}  // namespace
}  // namespace tomonest::test
