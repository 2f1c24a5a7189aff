#include <gmock/gmock.h>

#include <functional>

#include "tests/support/operators.hpp"
#include "tests/support/scenes.hpp"

namespace tomonest::test {
namespace {

constexpr Index kColumns = 160;
constexpr Index kViews = 360;

/// Gets a pixel's column, its view and its line integral.
using Spoiler = std::function<double(Index, Index, double)>;

/// Two rows of a parallel beam, with noise.
class Striped : public testing::TestWithParam<int> {
 protected:
  Striped() {
    rig.geometry = {.beam = Beam::parallel,
                    .pixel_width_mm = 0.4,
                    .pixel_height_mm = 0.4,
                    .angles_deg = even_angles(kViews, 0, GetParam() == 0 ? 1 : 0.5),
                    .axis_column = 80.2};
    rig.columns = kColumns;
    rig.rows = 2;
    rig.grid = {.size = {120, 120, 1}, .voxel_mm = {0.4, 0.4, 0.4}};
    if (GetParam() == 1) rig.phantom[0] = {Solid::ellipsoid, {2, -1, 0}, {24, 17, 50}, {0, 0, 20}, kWater};
    if (GetParam() == 2) rig.phantom.push_back({Solid::cylinder, {}, {18, 18, 50}, {}, -0.8 * kWater});
    clean = rig.projections();
    for (Index view = 0; view < kViews; ++view)
      count_photons({&clean[view * 2 * kColumns], 2 * kColumns}, 4e4, 1, view);
    for (float& value : clean) value = -std::log(value / 4e4F);
  }

  std::vector<float> spoilt(const Spoiler& spoil) const {
    std::vector<float> views = clean;
    for (Index i = 0; i < std::ssize(views); ++i)
      views[i] = static_cast<float>(spoil(i % kColumns, i / (2 * kColumns), views[i]));
    return views;
  }

  double error(const std::vector<float>& views, const Corrections& corrections) const {
    Request request = rig.request();
    const Volume expected = fdk(request, clean);
    request.corrections = corrections;
    return relative_rmse(fdk(request, views).voxels, expected.voxels);
  }

  /// `stripes` leaves less than this share of the error, and less than `rings` does.
  void expect_removed(const Spoiler& spoil, double share) const {
    const std::vector<float> views = spoilt(spoil);
    const double left = error(views, {.stripes = true});
    EXPECT_LT(left, share * error(views, {}));
    EXPECT_LT(left, error(views, {.rings = 3}));
  }

  Rig rig;
  std::vector<float> clean;
};

TEST_P(Striped, ACleanScanChangesByLessThanItsNoise) {
  const double noise = error(rig.projections(), {});
  EXPECT_LT(error(clean, {.stripes = true}), noise / 2);
}

TEST_P(Striped, AScanWithNoNoiseChangesByLessThanOnePercent) {
  clean = rig.projections();
  EXPECT_LT(error(clean, {.stripes = true}), 0.01);
  expect_removed([](Index column, Index, double p) { return column == 0 || column == 74 ? 0.3 : p; }, 0.2);
}

TEST_P(Striped, PartialStripesGo) {
  expect_removed(
      [](Index column, Index view, double p) {
        if (column == 61 && view > 37 && view < 170) return p + 0.1;
        return column >= 99 && column < 104 && view > 205 ? p - 0.06 : p;
      },
      0.33);
}

TEST_P(Striped, NonLinearStripesGo) {
  expect_removed(
      [](Index column, Index, double p) { return column == 66    ? 1.2 * p
                                                 : column == 103 ? p - 0.2 * p * p
                                                                 : p; }, 0.2);
}

TEST_P(Striped, WideStuckAndErraticStripesGo) {
  expect_removed(
      [](Index column, Index view, double p) {
        if (column == 54 || column == 55) return 0.1;
        if (column == 112) return p + 0.1 * static_cast<double>(view * view % 7 - 3);
        return column >= 90 && column < 97 ? p + 0.05 : p;
      },
      0.2);
}

TEST_P(Striped, FineStripesInEveryPixelFade) {
  const std::vector<float> gains = white_noise(kColumns);
  expect_removed([&](Index column, Index, double p) { return p + 0.015 * gains[column]; }, 0.75);
}

// A rod on the axis in a whole turn, an ellipse off it in a half turn, and a tube on it.
INSTANTIATE_TEST_SUITE_P(Samples, Striped, testing::Values(0, 1, 2));

TEST(Stripes, GiveTheSameBytesInAnySlabsAndInAnyUnit) {
  Rig rig;
  std::vector<float> views = rig.projections();
  const std::vector<float> gains = white_noise(rig.columns * rig.rows);
  for (std::size_t i = 0; i < views.size(); ++i) views[i] += 0.02F * gains[i % gains.size()];
  Request request = rig.request();
  request.corrections.stripes = true;
  const std::vector<float> whole = fdk_in_parts(request, views, 24, 180);
  EXPECT_TRUE(whole == fdk_in_parts(request, views, 5, 7));
  for (float& value : views) value *= 0x1p-40F;
  std::vector<float> scaled = fdk_in_parts(request, views, 24, 180);
  for (float& value : scaled) value *= 0x1p40F;
  EXPECT_LT(relative_rmse(scaled, whole), 1e-5);
}

TEST(Stripes, LeaveWiresAndTubesNearTheAxisAlone) {
  for (const double arc : {180, 360}) {
    for (const double pixels_off : {0.0, 0.4, 0.7, 0.9, 1.2, 2.5, 6.0, 25.0}) {
      const Vec3 at{0.2 * pixels_off, 0.35 * pixels_off, 0};
      const Phantom tube{{Solid::cylinder, at, {15, 15, 50}, {}, kWater},
                         {Solid::cylinder, at, {14.6, 14.6, 50}, {}, -kWater}};
      const Phantom wire{{Solid::cylinder, {}, {15, 15, 50}, {}, kWater},
                         {Solid::cylinder, at, {0.3, 0.3, 50}, {}, 30 * kWater}};
      for (const Phantom& phantom : {tube, wire}) {
        Rig rig{.columns = kColumns, .rows = 2, .grid = {{140, 140, 1}, {0.4, 0.4, 0.4}, {}}, .phantom = phantom};
        rig.geometry = {Beam::parallel, 0, 0, 0.4, 0.4, even_angles(240, 0, arc / 240), 80.2};
        const std::vector<float> views = with_noise(rig.projections(4), 1e6);
        Request request = rig.request();
        const Volume plain = fdk(request, views);
        request.corrections.stripes = true;
        EXPECT_LT(relative_rmse(fdk(request, views).voxels, plain.voxels), 0.03)
            << (phantom[1].per_mm < 0 ? "tube " : "wire ") << pixels_off << " pixels off, in " << arc << " degrees";
      }
    }
  }
}

}  // namespace
}  // namespace tomonest::test
