#include <gmock/gmock.h>

#include "reconstruction/alignment/alignment.hpp"
#include "reconstruction/device/host_arrays.hpp"
#include "tests/support/scenes.hpp"

namespace tomonest::test {
namespace {

/// A noisy scan whose axis is 4.3 columns off and rolled by 0.8 degrees, aligned from the middle.
Alignment aligned(Rig rig) {
  const CircularGeometry nominal = rig.geometry;
  rig.geometry.axis_column = nominal.axis_column_in(rig.columns) + 4.3;
  rig.geometry.roll_deg = 0.8;
  std::vector<float> counts = rig.projections();
  const Index pixels = rig.columns * rig.rows;
  const Index views = std::ssize(nominal.angles_deg);
  for (Index view = 0; view < views; ++view)
    count_photons({&counts[view * pixels], static_cast<std::size_t>(pixels)}, 2e4, 1, view);
  Alignment found = align(ArraySource(counts.data(), {rig.columns, rig.rows, views}), nominal,
                          {.values = Values::intensity, .white_level = 2e4});
  found.axis_column -= *rig.geometry.axis_column;
  found.roll_deg -= rig.geometry.roll_deg;
  return found;
}

void expect_found(const Rig& rig, const std::string& name) {
  const Alignment found = aligned(rig);
  EXPECT_TRUE(found.axis_found && found.roll_found) << name << ": " << found.doubt;
  EXPECT_NEAR(found.axis_column, 0, 0.15) << name;
  EXPECT_NEAR(found.roll_deg, 0, 0.15) << name;
}

Rig parallel(Rig rig) {
  rig.geometry.beam = Beam::parallel;
  rig.geometry.pixel_width_mm = rig.geometry.pixel_height_mm = 0.5;
  return rig;
}

TEST(InstrumentAlignment, FindsTheAxisOfATiltedPlate) {
  for (const double tilt : {-20, 45}) {
    Rig rig;
    rig.rows = 96;
    rig.geometry.tilt_deg = tilt;
    rig.phantom[0] = {Solid::ellipsoid, {2, -1, 0}, {22, 16, 3}, {}, kWater};
    expect_found(rig, "cone");
    expect_found(parallel(rig), "parallel");
    // This one overfills the field in every view.
    rig.phantom[0] = {Solid::cylinder, {}, {200, 200, 4}, {}, kWater};
    expect_found(parallel(rig), "wide");
  }
}

TEST(InstrumentAlignment, UnderATiltAHalfTurnCannotTell) {
  Rig rig;
  rig.geometry.tilt_deg = 30;
  rig.geometry.angles_deg = even_angles(200, 0, 1);
  const Alignment found = aligned(rig);
  EXPECT_FALSE(found.axis_found);
  EXPECT_THAT(found.doubt, testing::HasSubstr("whole turn"));
}

TEST(InstrumentAlignment, FindsTheAxisOfAHelixOfACylinderAndOfShiftedViews) {
  Rig helix;
  helix.rows = 64;
  helix.geometry.helix_mm_per_turn = -28;
  helix.geometry.angles_deg = even_angles(500, 30, 2);
  expect_found(helix, "helix");
  expect_found(parallel(helix), "parallel helix");
  Rig curved;
  curved.geometry.detector = Detector::cylinder;
  expect_found(curved, "cylinder");
  Rig shifted;
  const std::vector<float> noise = white_noise(360);
  for (std::size_t view = 0; view < 180; ++view)
    shifted.geometry.shifts.push_back({4 * noise[2 * view], 2 * noise[2 * view + 1]});
  expect_found(shifted, "shifted");
}

}  // namespace
}  // namespace tomonest::test
