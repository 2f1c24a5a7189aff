#include "reconstruction/geometry/cylinder.hpp"

#include <gmock/gmock.h>

#include "tests/support/scenes.hpp"

namespace tomonest::test {
namespace {

/// The fan's half angle is 23 degrees.
Rig curved() {
  Rig rig;
  rig.geometry.source_to_axis_mm = 70;
  rig.geometry.source_to_detector_mm = 140;
  rig.geometry.detector = Detector::cylinder;
  return rig;
}

TEST(Cylinder, HasItsPixelsAtEqualAnglesAboutTheSource) {
  const Scan scan = curved().scan();
  const Vec3 ray = bent_pixel(scan, scan.views[0], 55.5 + 42, 23.5 + 5) - scan.views[0].source;
  EXPECT_LT(norm(ray - Vec3{140 * std::sin(0.3), 140 * std::cos(0.3), 5}), 1e-9);
}

TEST(Cylinder, ReconstructsFullShortAndHalfFanScans) {
  Rig rolled = curved();
  rolled.geometry.roll_deg = 2;
  rolled.geometry.axis_column = 57.3;
  Rig short_scan = curved();
  short_scan.geometry.angles_deg = even_angles(230, 10, 1);
  Rig half_fan = curved();
  half_fan.columns = 70;
  half_fan.geometry.axis_column = 14;
  for (const Rig& rig : {rolled, short_scan, half_fan}) {
    Warnings warnings;
    EXPECT_TRUE(shows_rod_and_beads(fdk(rig.request(), rig.projections(), warnings.observer()), 20, 0.005, 0.02));
    EXPECT_EQ(warnings.text, "");
  }
  Request taken_as_flat = rolled.request();
  taken_as_flat.scan.curve_radius_mm = 0;
  EXPECT_FALSE(shows_rod_and_beads(fdk(taken_as_flat, rolled.projections()), 20, 0.005, 0.02));
}

TEST(Cylinder, NeedNotStandAboutTheSource) {
  const Rig rig = curved();
  for (const double radius : {70, 300}) {
    Request request = rig.request();
    request.scan.curve_radius_mm = radius;
    EXPECT_TRUE(shows_rod_and_beads(fdk(request, project_all(rig.phantom, request.scan)), 20, 0.005, 0.02)) << radius;
  }
}

TEST(Cylinder, GivesTheSameBytesInAnySlabsAndHardensBeforeItRebins) {
  Rig rig = curved();
  rig.geometry.roll_deg = 4;
  for (Index view = 0; view < 180; ++view) rig.geometry.shifts.push_back({0.3 * (view % 7), -0.6 * (view % 5)});
  Request request = rig.request();
  std::vector<float> noise = white_noise(rig.columns * rig.rows * 180);
  request.corrections.truncation = Truncation::none;
  request.corrections.beam_hardening = {0, 1, 0.5};
  const std::vector<float> whole = fdk_in_parts(request, noise, 24, 180);
  EXPECT_TRUE(whole == fdk_in_parts(request, noise, 5, 7));
  request.corrections.beam_hardening = {0, 1};
  for (float& value : noise) value += 0.5F * value * value;
  EXPECT_LT(relative_rmse(whole, fdk_in_parts(request, noise, 24, 180)), 1e-5);
}

TEST(Cylinder, IsRefusedInAParallelBeamAndPastTheWidestFan) {
  Rig rig = curved();
  rig.columns = 900;
  EXPECT_THAT(refusal([&] { resolve_grid({.scan = rig.scan()}); }), testing::HasSubstr("past the limit of 75"));
  rig.geometry.beam = Beam::parallel;
  EXPECT_THAT(refusal([&] { rig.scan(); }), testing::HasSubstr("parallel beam"));
}

}  // namespace
}  // namespace tomonest::test
