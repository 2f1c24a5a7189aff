#include "reconstruction/alignment/alignment.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "reconstruction/core/parallel.hpp"
#include "tests/support/lab_scan.hpp"

namespace tomonest::test {
namespace {

/// Kinds in turn: cone over 360 degrees, short, half-fan; parallel over 180 and 360 degrees, half-fan.
Rig random_scan(int seed) {
  std::mt19937 random(seed);
  const auto between = [&](double low, double high) { return std::uniform_real_distribution(low, high)(random); };
  const int kind = seed % 6;
  const bool cone = kind < 3;
  const bool half_fan = kind % 3 == 2;
  Rig rig;
  rig.columns = static_cast<Index>(between(150, 260));
  rig.rows = static_cast<Index>(between(90, 150));
  const auto width = static_cast<double>(rig.columns);
  const double source = between(2.5, 6) * width;
  const double fan = 2 * degrees(std::atan(width / 2 / source));
  const double arc = kind == 1 ? 180 + fan + between(0, 25) : kind == 3 ? 180 : 360;
  const auto views = static_cast<Index>(between(240, 400));
  const double offset =
      half_fan ? std::copysign(between(0.25, 0.38), between(-1, 1)) * width : between(-0.04, 0.04) * width;
  rig.geometry = {cone ? Beam::cone : Beam::parallel,
                  source,
                  source,
                  1,
                  1,
                  even_angles(views, between(0, 360), std::copysign(arc, between(-1, 1)) / static_cast<double>(views)),
                  (width - 1) / 2 + offset,
                  {},
                  between(-2, 2)};
  const double radius = (half_fan ? 0.62 : 0.36) * width;
  const double height = 0.45 * static_cast<double>(rig.rows);
  rig.phantom = {{Solid::cylinder,
                  {between(-4, 4), between(-4, 4), 0},
                  {radius, between(0.7, 1) * radius, between(0.8, 3) * height},
                  {between(-4, 4), between(-4, 4), between(0, 180)},
                  0.5 / radius}};
  for (int i = 0; i < 14; ++i) {
    rig.phantom.push_back({Solid::ellipsoid,
                           {between(-0.45, 0.45) * radius, between(-0.45, 0.45) * radius, between(-0.8, 0.8) * height},
                           {between(3, 12), between(3, 12), between(3, 12)},
                           {between(0, 180), between(0, 180), between(0, 180)},
                           between(-0.4, 1.5) / radius});
  }
  return rig;
}

/// `told` is the geometry without its axis and roll.
Alignment align_noisy(const Rig& rig, CircularGeometry told, double photons, int seed) {
  std::vector<float> counts = rig.projections();
  const Index pixels = rig.columns * rig.rows;
  parallel_for(std::ssize(told.angles_deg), [&](Index view) {
    count_photons({&counts[view * pixels], std::size_t(pixels)}, photons, seed, view);
  });
  told.axis_column.reset();
  told.roll_deg = 0;
  Corrections corrections;
  corrections.values = Values::intensity;
  corrections.white_level = photons;
  return align(ArraySource(counts.data(), {rig.columns, rig.rows, std::ssize(told.angles_deg)}), told, corrections);
}

TEST(Alignment, ThirtyNoisyScansAreRightOrDoubted) {
  int doubted = 0;
  for (int seed = 0; seed < 30; ++seed) {
    const Rig rig = random_scan(seed);
    const Alignment found = align_noisy(rig, rig.geometry, 10000, seed);
    const double column = found.axis_column - rig.geometry.axis_column.value_or(0);
    const double roll = found.roll_deg - rig.geometry.roll_deg;
    fmt::print("scan {:2}: {:+.3f} +- {:.3f} pixel, {:+.3f} +- {:.3f} degree, {} {}\n", seed, column, found.axis_error,
               roll, found.roll_error_deg, name_of(found.sense), found.doubt);
    doubted += found.doubt.empty() ? 0 : 1;
    EXPECT_TRUE(!found.doubt.empty() || (std::abs(column) < 0.25 && std::abs(roll) < 0.1)) << seed;
    EXPECT_NE(found.sense, Sense::reversed) << seed;
  }
  EXPECT_LE(doubted, 2);
}

/// `scan` is told neither its axis nor its roll.
Alignment align_lab_scan(const LabScan& scan) {
  CircularGeometry told = scan.rig.geometry;
  told.axis_column.reset();
  told.roll_deg = 0;
  return align(scan.source(), told, scan.corrections());
}

TEST(Alignment, AHundredFaintStripedOrNoisyScansAreRightOrDoubted) {
  int sure = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    Rig rig = random_rig(seed);
    std::mt19937 random(seed);
    const auto between = [&](double low, double high) { return std::uniform_real_distribution(low, high)(random); };
    const double contrast = seed % 3 == 0 ? 1 : between(0.03, 0.3);
    const double thickness = 2 * rig.phantom[0].per_mm * rig.phantom[0].radii_mm.x;
    for (Shape& shape : rig.phantom) shape.per_mm *= contrast / thickness;
    const Exposure exposure{.photons = seed % 2 == 0 ? between(100, 2000) : 20000,
                            .stripes = seed % 4 == 0 ? 0 : between(0.003, 0.03),
                            .flats = 1 + seed % 5,
                            .seed = seed};
    const Alignment found = align_lab_scan({rig, exposure});
    const double error = found.axis_column - rig.geometry.axis_column.value_or(0);
    const bool is_sure = found.axis_confidence >= kSureConfidence;
    sure += is_sure ? 1 : 0;
    EXPECT_TRUE(!is_sure || std::abs(error) < 0.5) << "scan " << seed << " is off by " << error;
    EXPECT_TRUE(is_sure || !found.doubt.empty()) << seed;
  }
  fmt::print("{} were sure\n", sure);
  EXPECT_GT(sure, 50) << "doubting all would pass too";
}

TEST(Alignment, SeesAFaintSampleThroughStripesThatAreStronger) {
  Rig rig;
  rig.geometry = {.beam = Beam::parallel,
                  .pixel_width_mm = 0.5,
                  .pixel_height_mm = 0.5,
                  .angles_deg = even_angles(360, 0, 1),
                  .axis_column = 59.8};
  for (Shape& shape : rig.phantom) shape.per_mm /= 10;
  for (unsigned seed = 0; seed < 4; ++seed)
    EXPECT_NEAR(align_lab_scan({rig, {.photons = 50000, .stripes = 0.02, .seed = seed}}).axis_column, 59.8, 0.25);
}

TEST(Alignment, IsSureOfAPlainCylinder) {
  Rig rig;
  rig.geometry.axis_column = 57.3;
  rig.phantom.resize(1);
  for (const bool noisy : {false, true}) {
    const Alignment found = align_lab_scan({rig, {.noisy = noisy}});
    EXPECT_NEAR(found.axis_column, 57.3, 0.1);
    EXPECT_GT(found.axis_confidence, kSureConfidence) << found.doubt;
  }
}

TEST(Alignment, TellsAReversedSenseAndStillFindsTheAxis) {
  for (const int seed : {0, 1, 2}) {
    const Rig rig = random_scan(seed);
    CircularGeometry told = rig.geometry;
    for (double& angle : told.angles_deg) angle = -angle;
    const Alignment found = align_noisy(rig, told, 10000, seed);
    EXPECT_EQ(found.sense, Sense::reversed) << seed;
    EXPECT_NEAR(found.axis_column, rig.geometry.axis_column.value_or(0), 0.25);
  }
}

TEST(Alignment, IsNotMisledByTheConeOnAThinShell) {
  Rig rig;
  rig.geometry = {Beam::cone, 300, 600, 1.25, 1.25, even_angles(600, 0, 0.6), 82.8, {}, 0.3};
  rig.columns = rig.rows = 160;
  rig.phantom = {{Solid::ellipsoid, {}, {34, 46, 40}, {}, 0.05},
                 {Solid::ellipsoid, {0, -1, 0}, {33, 44, 39}, {}, -0.04}};
  const Alignment found = align_noisy(rig, rig.geometry, 50000, 1);
  EXPECT_EQ(found.doubt, "");
  EXPECT_NEAR(found.roll_deg, 0.3, 0.05);
}

TEST(Alignment, SaysWhenTheDataCannotTell) {
  Rig rig;
  rig.phantom.clear();
  Alignment found = align_noisy(rig, rig.geometry, 10000, 1);
  EXPECT_FALSE(found.axis_found);
  EXPECT_EQ(found.confidence, 0);
  rig = {};
  rig.geometry.angles_deg = even_angles(120, 0, 1);
  found = align_noisy(rig, rig.geometry, 10000, 1);
  EXPECT_THAT(found.doubt, testing::HasSubstr("180 degrees"));
}

}  // namespace
}  // namespace tomonest::test
