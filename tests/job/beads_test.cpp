#include <gmock/gmock.h>

#include "job/run/align.hpp"
#include "tests/support/lab_files.hpp"

namespace tomonest::test {
namespace {

constexpr double kSpacingMm = 9;

Shape steel_bead(Vec3 at, double radius = 0.5) {
  return {.center_mm = at, .radii_mm = {radius, radius, radius}, .per_mm = 1};
}

/// Beads wind up a plastic rod. The config states other distances, and nothing of the detector's place.
class Beads : public testing::Test {
 protected:
  Beads() {
    const double turn = 2 * std::asin(std::sqrt(kSpacingMm * kSpacingMm - 4) / 14);
    for (int i = 0; i < 7; ++i) rig.phantom.push_back(steel_bead(rotated({7, 0, 2.0 * i - 6}, 2, i * turn)));
  }

  BeadAlignment aligned(std::vector<std::string> assignments = {}) const {
    if (rig.geometry.beam == Beam::cone)
      assignments.insert(assignments.begin(), {"geometry.source_to_axis_mm=45", "geometry.source_to_detector_mm=120"});
    assignments.insert(assignments.begin(), {"geometry.axis_column=", "geometry.roll_deg="});
    const LabFiles files(LabScan(rig, {.photons = 20000}));
    return align_by_beads(files.as_given(assignments).job, kSpacingMm, {});
  }

  /// Each is within four of its errors, and those are small.
  static void expect_figures(const BeadAlignment& found,
                             const std::vector<std::pair<double, double>>& truths_and_limits) {
    const std::vector<beads::Figure>& figures = found.measurement.figures;
    ASSERT_EQ(figures.size(), truths_and_limits.size());
    for (std::size_t i = 0; i < figures.size(); ++i) {
      const auto [truth, limit] = truths_and_limits[i];
      EXPECT_LT(figures[i].error.value_or(INFINITY), limit) << figures[i].key;
      EXPECT_NEAR(figures[i].value, truth, 4 * figures[i].error.value_or(0)) << figures[i].key;
    }
  }

  Rig rig{.geometry = {.source_to_axis_mm = 50,
                       .source_to_detector_mm = 100,
                       .pixel_width_mm = 0.25,
                       .pixel_height_mm = 0.25,
                       .angles_deg = even_angles(72, 0, 5),
                       .axis_column = 104,
                       .central_row = 70,
                       .roll_deg = 1,
                       .detector_slant_deg = 2,
                       .detector_tilt_deg = -3},
          .columns = 192,
          .rows = 160,
          .phantom = {{.solid = Solid::cylinder, .radii_mm = {9, 9, 100}, .per_mm = 0.02}}};
};

TEST_F(Beads, TheyGiveEveryNumberWithItsError) {
  const BeadAlignment found = aligned();
  expect_figures(found, {{50, 0.1}, {100, 0.2}, {104, 0.02}, {70, 0.2}, {1, 0.02}, {2, 0.1}, {-3, 0.3}});
  EXPECT_EQ(found.measurement.beads.size(), 7);
  EXPECT_FALSE(found.measurement.is_reversed);
}

TEST_F(Beads, TheyGiveTheSenseOfRotation) {
  const BeadAlignment found = aligned({"geometry.angles_deg={start: 0, arc: -360}"});
  EXPECT_TRUE(found.measurement.is_reversed);
  EXPECT_NEAR(found.measurement.figures[0].value, 50, 0.2);
}

TEST_F(Beads, InAParallelBeamTheyGiveThePixelsSize) {
  rig.geometry = {Beam::parallel, 0, 0, 0.125, 0.125, even_angles(60, 0, 3), 98, {}, -0.5};
  expect_figures(aligned({"geometry.pixel_mm=0.14"}), {{0.125, 1e-4}, {98, 0.02}, {-0.5, 0.02}});
}

TEST_F(Beads, TooFewAreRefused) {
  for (const std::size_t count : {2, 0}) {
    rig.phantom.resize(1 + count);
    EXPECT_THAT(refusal([&] { aligned(); }), testing::HasSubstr("too few beads")) << count;
  }
}

TEST_F(Beads, ThoseThatOverlapAreRefused) {
  const Phantom whole = rig.phantom;
  rig.phantom.resize(1);
  for (int i = 0; i < 5; ++i) rig.phantom.push_back(steel_bead({6, 0, 0.9 * i - 2}));
  EXPECT_THAT(refusal([&] { aligned(); }), testing::HasSubstr("overlap"));
  rig.phantom = whole;
  rig.phantom.push_back(steel_bead(whole[4].center_mm + Vec3{0, 0, 0.8}));
  EXPECT_THAT(refusal([&] { aligned(); }), testing::HasSubstr("overlap"));
}

}  // namespace
}  // namespace tomonest::test
