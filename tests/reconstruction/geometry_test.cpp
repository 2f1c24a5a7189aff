#include <gmock/gmock.h>

#include "reconstruction/geometry/coverage.hpp"
#include "reconstruction/projectors/packed/packing.hpp"
#include "reconstruction/views/filtering/ramp.hpp"
#include "tests/support/accuracy_cases.hpp"
#include "tests/support/scenes.hpp"

namespace tomonest::test {
namespace {

using testing::HasSubstr;

Coverage cover_degrees(std::vector<double> angles) {
  for (double& angle : angles) angle = radians(angle);
  return cover(angles, 2 * kPi);
}

TEST(Coverage, WeighsEachViewByItsGapAndSharesRepeats) {
  const Coverage found = cover_degrees({180, 0, 90, 360, 270, 135, 45});
  const std::vector expected{67.5, 33.75, 45.0, 33.75, 90.0, 45.0, 45.0};
  for (std::size_t i = 0; i < expected.size(); ++i) EXPECT_NEAR(degrees(found.shares[i]), expected[i], 1e-9);
  EXPECT_TRUE(found.arcs.empty());
}

TEST(Coverage, ASparseTurnIsClosedAndAShortOneReachesHalfAStepPastItsEnds) {
  EXPECT_TRUE(cover_degrees(even_angles(8, 10, 45)).arcs.empty());
  const Coverage found = cover_degrees(even_angles(101, 100, -2));
  ASSERT_EQ(found.arcs.size(), 1);
  EXPECT_NEAR(degrees(found.arcs[0].start), 259, 1e-6);
  EXPECT_NEAR(degrees(found.arcs[0].length), 202, 1e-6);
}

TEST(Ramp, WindowsHaveTheirTextbookValuesAtHalfNyquist) {
  const auto gain = [](Filter filter, double cutoff = 1) {
    return filter_response({filter, cutoff}, 1024)[256] * 1024 / 0.25;
  };
  EXPECT_NEAR(gain(Filter::ramp), 1, 1e-4);
  EXPECT_NEAR(gain(Filter::shepp_logan), 0.9003, 1e-4);
  EXPECT_NEAR(gain(Filter::cosine), 0.7071, 1e-4);
  EXPECT_NEAR(gain(Filter::hamming), 0.54, 1e-4);
  EXPECT_NEAR(gain(Filter::hann), 0.5, 1e-4);
  EXPECT_EQ(gain(Filter::ramp, 0.4), 0);
}

TEST(SystemGeometry, SendsAPointOnAPixelsRayToThatPixel) {
  Rig rig;
  rig.geometry = {Beam::cone, 90, 310, 0.7, 1.3, {17, 140, 250}, 60.25, 20.5, 3};
  const Scan scan = rig.scan();
  for (Index i = 0; i < 3; ++i) {
    const View& view = scan.views[i];
    const Grid point{{1, 1, 1}, {1, 1, 1}, view.source + 0.31 * (scan.pixel(view, 11, 40) - view.source)};
    const DetectorFromVoxel map = make_system_geometry(scan, point).views[i];
    EXPECT_NEAR(map.column.at_center / map.depth.at_center, 11, 1e-9);
    EXPECT_NEAR(map.row.at_center / map.depth.at_center, 40, 1e-9);
  }
}

TEST(Orbit, RefusesWhatItCannotReconstructByName) {
  Rig rig;
  Scan helix = rig.scan();
  for (Index i = 0; i < helix.view_count(); ++i) {
    helix.views[i].source.z = helix.views[i].detector_center.z = 0.2 * static_cast<double>(i);
  }
  EXPECT_NEAR(find_orbit(helix).rise_mm, 0.2 / radians(2), 1e-9);
  helix.views[90].source.z += 5;
  EXPECT_THAT(refusal([&] { find_orbit(helix); }), HasSubstr("neither a circle nor a helix"));
  rig.geometry.roll_deg = 90;
  EXPECT_THAT(refusal([&] { find_orbit(rig.scan()); }), HasSubstr("transpose"));
  rig.geometry.roll_deg = 0;
  rig.geometry.axis_column = 500;
  EXPECT_THAT(refusal([&] { find_orbit(rig.scan()); }), HasSubstr("axis_column"));
  rig.geometry.source_to_axis_mm = 900;
  EXPECT_THAT(refusal([&] { rig.scan(); }), HasSubstr("swapped"));
}

TEST(Redundancy, IsChosenFromArcAndOffsetAndNamesWhatIsMissing) {
  const auto choose_for = [](Index views, double step, double axis, const std::string& warning) {
    Rig rig;
    rig.geometry.angles_deg = even_angles(views, 0, step);
    rig.geometry.axis_column = axis;
    Warnings warnings;
    const Redundancy kind =
        redundancy_weights(find_orbit(rig.scan()), rig.columns, Redundancy::automatic, warnings.observer()).kind;
    EXPECT_TRUE(warning.empty() ? warnings.text.empty() : warnings.text.find(warning) != std::string::npos)
        << warnings.text;
    return kind;
  };
  EXPECT_EQ(choose_for(12, 30, 55.5, ""), Redundancy::full);
  EXPECT_EQ(choose_for(360, 1, 58, ""), Redundancy::full);
  EXPECT_EQ(choose_for(360, 1, 95, ""), Redundancy::offset);
  EXPECT_EQ(choose_for(200, 1, 58, ""), Redundancy::short_scan);
  EXPECT_EQ(choose_for(185, 1, 55.5, "180 plus the fan"), Redundancy::short_scan);
  EXPECT_EQ(choose_for(220, 1, 95, "needs a full turn"), Redundancy::short_scan);
}

Packing packing_for(double rows_per_voxel, double source_mm, double roll_deg = 0, Beam beam = Beam::cone) {
  Rig rig;
  rig.geometry = {beam, source_mm, source_mm, 1, 1 / rows_per_voxel, even_angles(36, 0, 10), {}, {}, roll_deg};
  rig.grid = {{100, 100, 64}, {1, 1, 1}, {}};
  return plan_packing(make_system_geometry(rig.scan(), rig.grid, {}, 50));
}

TEST(Packing, TapsKeepLevelAndNoiseAndLandWithinATenthOfAVoxel) {
  for (const double rows : {0.9, 1.0, 1.5, 2.0}) {
    const Packing packing = packing_for(rows, 146);  // a half angle of 20 degrees
    ASSERT_EQ(packing.inaccuracy, "") << rows;
    for (const double depth : {96.0, 120.0, 146.0, 170.0, 196.0}) {
      const double step = rows * 146 / depth;
      const int level = packing.levels.level(static_cast<float>(step));
      for (int k = 0; k < 4; ++k) {
        const auto& taps = packing.taps.weights[level][k];
        double sum = 0;
        double place = 0;
        double noise = 0;
        for (int i = 0; i < kPackTaps; ++i) {
          sum += taps[i];
          place += double{taps[i]} * (packing.taps.first[level][k] + i);
          noise += taps[i] * (taps[i] + (i > 0 ? taps[i - 1] / 2 : 0));
        }
        EXPECT_NEAR(sum, 1, 1e-6);
        EXPECT_NEAR(noise, 1, 1e-5);
        // Lanczos-3's centroid strays by up to 0.02 row.
        EXPECT_NEAR(place, (k - double{packing.anchor}) * step, 0.1 * rows + 0.021);
      }
    }
  }
}

TEST(Packing, AutoTakesItInJustTheListedGeometries) {
  const std::vector<AccuracyCase> cases = accuracy_cases();
  ASSERT_EQ(cases.size(), 216);
  for (const auto& [label, rig, packed] : cases) {
    const std::vector<float> ones(rig.columns * rig.rows * 300, 1);
    const SystemGeometry geometry = geometry_for(rig.request(), ArraySource(ones.data(), {rig.columns, rig.rows, 300}));
    EXPECT_EQ(plan_packing(geometry).objection().empty(), packed) << label;
  }
}

TEST(Packing, IsNotTakenForAFanOfOneRow) {
  const Rig rig{.rows = 1, .grid = {{88, 88, 1}, {0.5, 0.5, 0.5}, {}}};
  EXPECT_THAT(plan_packing(make_system_geometry(rig.scan(), rig.grid, {}, 22)).inaccuracy, HasSubstr("so few rows"));
}

TEST(Packing, AutoTakesBilinearWherePackedWouldCostAccuracyAndSaysWhy) {
  const auto note = [](const Packing& packing) { return packing.objection(); };
  EXPECT_EQ(note(packing_for(1, 300, 1.5)), "");
  EXPECT_EQ(note(packing_for(1, 300, 0, Beam::parallel)), "");
  EXPECT_THAT(note(packing_for(0.5, 300)), HasSubstr("0.5 detector rows"));
  EXPECT_THAT(note(packing_for(4, 300)), HasSubstr("4 detector rows"));
  EXPECT_THAT(note(packing_for(1, 300, 10)), HasSubstr("rolled"));
  EXPECT_THAT(note(packing_for(1, 60)), HasSubstr("depth levels"));
  EXPECT_THAT(note(packing_for(1.5, 300, 0, Beam::parallel)), HasSubstr("parallel"));
  // At 1.25 rows a voxel, every fourth slice has the same place between rows until a wide cone sweeps it away.
  EXPECT_THAT(note(packing_for(1.25, 500)), HasSubstr("parallel"));
  EXPECT_EQ(note(packing_for(1.25, 146)), "");
  EXPECT_EQ(note(packing_for(1.1, 500)), "");
}

}  // namespace
}  // namespace tomonest::test
