#include <gmock/gmock.h>

#include "reconstruction/views/correction/detector_response.hpp"
#include "tests/support/scenes.hpp"

namespace tomonest::test {
namespace {

class Counts : public testing::Test {
 public:
  Counts() {
    for (float& pixel : counts) pixel = kWhite * std::exp(-pixel);
    request.corrections.values = Values::intensity;
    request.corrections.white_level = kWhite;
  }

  float& at(Index view, Index row, Index column) { return counts[(view * rig.rows + row) * rig.columns + column]; }

  /// The data as they are must fail, or the correction would prove nothing.
  template <class Enable>
  void expect_cured_by(const Enable& enable) {
    EXPECT_FALSE(shows_rod_and_beads(fdk(request, counts)));
    enable(request.corrections);
    EXPECT_TRUE(shows_rod_and_beads(fdk(request, counts)));
  }

  static constexpr float kWhite = 40000;
  Rig rig;
  std::vector<float> counts = rig.projections();
  Request request = rig.request();
};

TEST_F(Counts, PixelsWithNoLogarithmAreRepairedAndCounted) {
  for (Index view = 0; view < 180; ++view) at(view, 20, 50) = at(view, 20, 51) = 0;
  at(3, 25, 70) = NAN;
  at(4, 25, 70) = -5;
  Tally tally;
  EXPECT_TRUE(shows_rod_and_beads({rig.grid, fdk_in_parts(request, counts, 8, 50, &tally)}));
  EXPECT_EQ(tally.repaired_pixels, 362);
}

TEST_F(Counts, BadPixelsAreFoundAndSoundOnesLeft) {
  const ArraySource source(counts.data(), {rig.columns, rig.rows, 180});
  Request clean = request;
  clean.corrections.bad_pixels = true;
  EXPECT_EQ(PreparedScan(source, clean.scan, clean.corrections).calibration().bad_pixels, 0);
  for (Index view = 0; view < 180; ++view) {
    at(view, 20, 50) = 65535;
    for (Index row = 0; row < rig.rows; ++row) at(view, row, 66) *= 0.6F;
  }
  expect_cured_by([](Corrections& c) { c.bad_pixels = true; });
  EXPECT_EQ(PreparedScan(source, request.scan, request.corrections).calibration().bad_pixels, 1 + rig.rows);
}

TEST_F(Counts, OutliersTakeTheLocalMedian) {
  for (std::size_t i = 0; i < counts.size(); i += 401) counts[i] = 65535;
  expect_cured_by([](Corrections& c) { c.outlier_threshold = 0.1; });
}

TEST_F(Counts, AWholeRowIsDespeckledAsItsPixelsAre) {
  for (std::size_t i = 0; i < counts.size(); i += 7)
    counts[i] *= std::array{1.5F, 0.5F, NAN, 1.12F, 0.0F, 1.0F}[i * i % 13 % 6];
  request.corrections.outlier_threshold = 0.1;
  for (const Spots spots : {Spots::any, Spots::high, Spots::low}) {
    request.corrections.spots = spots;
    const Calibration calibration = lay_out(request.corrections, {rig.columns, rig.rows, 180});
    const PixelRules rules = calibration.host_rules();
    const CorrectedView view(rules, {counts.data(), PixelType::float32}, 0, 0);
    std::vector<float> values(rules.columns);
    int repairs = 0;
    for (int row = 0; row < rules.rows; ++row) {
      view.binned_row(row, values.data(), repairs);
      for (int c = 0; c < rules.columns; ++c) ASSERT_EQ(values[c], view.binned(c, row, repairs)) << c << ", " << row;
    }
  }
}

TEST_F(Counts, RingsAreRemoved) {
  for (Index line = 0; line < 180 * rig.rows; ++line) {
    for (const Index column : {30, 47, 48, 70}) at(0, line, column) *= 0.97F;
  }
  expect_cured_by([](Corrections& c) { c.rings = 3; });
}

TEST_F(Counts, BeamHardeningIsUndoneByItsPolynomial) {
  // The inverse of p = q + 0.2 q^2.
  for (float& pixel : counts) pixel = kWhite * std::exp(-(std::sqrt(1 - 0.8F * std::log(pixel / kWhite)) - 1) / 0.4F);
  expect_cured_by([](Corrections& c) { c.beam_hardening = {0, 1, 0.2}; });
}

TEST_F(Counts, TheWhiteLevelIsFoundFromTheScan) {
  request.corrections.white_level = 2 * kWhite;
  expect_cured_by([](Corrections& c) { c.white_level.reset(), c.estimate_white_level = true; });
}

TEST_F(Counts, AirIsMeasuredInEachViewEvenOutsideTheCrop) {
  for (Index i = 0; i < std::ssize(counts); ++i) counts[i] *= i / (rig.columns * rig.rows) % 7 < 3 ? 0.7F : 1.1F;
  request.corrections.crop = {{6, 109}, {3, 46}};
  expect_cured_by([](Corrections& c) { c.white_level.reset(), c.air = {{0, 4}, {0, 48}}; });
}

TEST(Corrections, BinningKeepsLevelAndPlace) {
  Rig rig;
  rig.geometry.pixel_width_mm = rig.geometry.pixel_height_mm = 1.0 / 3;
  rig.columns = 338;
  rig.rows = 109;
  Request request = rig.request();
  const std::vector<float> projections = rig.projections(1);
  request.corrections.binning = 3;
  EXPECT_TRUE(shows_rod_and_beads(fdk(request, projections)));
}

TEST(Corrections, OverfilledRowsAreContinuedByDefault) {
  Rig rig;
  rig.phantom = rod_with_beads(36);
  Request request = rig.request();
  const std::vector<float> projections = rig.projections();
  EXPECT_TRUE(shows_rod_and_beads(fdk(request, projections), 25, 0.02, 0.03));
  request.corrections.truncation = Truncation::none;
  EXPECT_FALSE(shows_rod_and_beads(fdk(request, projections), 25, 0.1, 0.1));
}

TEST(Corrections, AStripeSmallerThanTheSlopeIsFound) {
  std::vector<float> profile(40);
  for (std::size_t i = 0; i < profile.size(); ++i) profile[i] = 0.1F * static_cast<float>(i) + (i == 17 ? 0.03F : 0);
  const std::vector<float> stripes = stripes_of(profile, 2);
  for (std::size_t i = 0; i < profile.size(); ++i) EXPECT_NEAR(stripes[i], i == 17 ? 0.03 : 0, 1e-5);
}

TEST(FlatsOverTime, EachViewGetsTheFlatBetweenTheGroupsAroundIt) {
  const Corrections corrections{.values = Values::intensity,
                                .flat = {310, 310},
                                .dark = {10, 10},
                                .flat_groups = {{0.5, {110, 310}}, {2.5, {510, 310}}, {6.5, {310, 310}}}};
  const Calibration calibration = lay_out(corrections, {.columns = 2, .rows = 1, .views = 8});
  const PixelRules rules = calibration.host_rules();
  const std::array<float, 2> raw{70, 70};
  const std::array<float, 8> flats{100, 200, 400, 475, 425, 375, 325, 300};
  for (Index view = 0; view < 8; ++view)
    EXPECT_NEAR(CorrectedView(rules, {raw.data()}, 0, view).normalized(0, 0), 60 / flats[view], 1e-6) << view;
}

}  // namespace
}  // namespace tomonest::test
