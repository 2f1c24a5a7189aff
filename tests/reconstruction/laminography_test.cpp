#include <gmock/gmock.h>

#include "tests/support/scenes.hpp"

namespace tomonest::test {
namespace {

Rig tilted(Beam beam, double tilt_deg) {
  Rig rig;
  rig.geometry.beam = beam;
  rig.geometry.tilt_deg = tilt_deg;
  if (beam == Beam::parallel) rig.geometry.pixel_width_mm = rig.geometry.pixel_height_mm = 0.5;
  rig.rows = 96;
  rig.grid = {.size = {33, 33, 9}, .voxel_mm = {1, 1, 0.5}};
  rig.phantom = {{Solid::ellipsoid, {8, 0, 0}, {5, 5, 5}, {}, kWater}};
  return rig;
}

TEST(Laminography, ABallReadsItsValueTimesTheCosineOfTheTilt) {
  for (const Beam beam : {Beam::cone, Beam::parallel}) {
    for (const double tilt : {-20, 45, 60}) {
      const Rig rig = tilted(beam, tilt);
      Warnings warnings;
      const Volume volume = fdk(rig.request(), rig.projections(), warnings.observer());
      EXPECT_NEAR(volume.at(24, 16, 4) / kWater, std::cos(radians(tilt)), 0.01) << name_of(beam) << " " << tilt;
      EXPECT_EQ(warnings.text, "");
    }
  }
}

TEST(Laminography, OppositeViewsDoNotShareTheirAngle) {
  Rig rig = tilted(Beam::parallel, 40);
  const Volume even = fdk(rig.request(), rig.projections());
  // One half of the turn has four times as many views as the other.
  rig.geometry.angles_deg = even_angles(360, 0, 0.5);
  for (const double angle : even_angles(90, 180, 2)) rig.geometry.angles_deg.push_back(angle);
  EXPECT_LT(relative_rmse(fdk(rig.request(), rig.projections()).voxels, even.voxels), 0.03);
}

TEST(Laminography, TheDefaultVolumeIsAPlateThatAllViewsSee) {
  Rig rig = tilted(Beam::parallel, 30);
  // Of 56 mm of columns, all are seen. 20 mm of rows hold 20 / sin(30) of the plane.
  EXPECT_EQ(resolve_grid({.scan = rig.scan()}).size, (std::array<Index, 3>{112, 112, 28}));
  rig.rows = 40;
  EXPECT_EQ(resolve_grid({.scan = rig.scan()}).size, (std::array<Index, 3>{80, 80, 20}));
}

TEST(Laminography, AHalfTurnIsWarnedOf) {
  Rig rig = tilted(Beam::parallel, 30);
  rig.geometry.angles_deg = even_angles(90, 0, 2);
  Warnings warnings;
  fdk(rig.request(), rig.projections(1), warnings.observer());
  EXPECT_THAT(warnings.text, testing::HasSubstr("laminography needs a full turn"));
}

TEST(Shifts, AreAddedToTheAxisColumnAndTheCentralRow) {
  Rig shifted;
  shifted.geometry.roll_deg = 3;
  Rig moved = shifted;
  shifted.geometry.shifts.assign(180, {2.5, -1.25});
  moved.geometry.axis_column = 55.5 + 2.5;
  moved.geometry.central_row = 23.5 - 1.25;
  EXPECT_LT(norm(shifted.scan().views[7].detector_center - moved.scan().views[7].detector_center), 1e-9);
  shifted.geometry.shifts.pop_back();
  EXPECT_EQ(refusal([&] { shifted.scan(); }), "there are 179 shifts for 180 views");
}

}  // namespace
}  // namespace tomonest::test
