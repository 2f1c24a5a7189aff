#include <gmock/gmock.h>

#include <numeric>

#include "reconstruction/core/host_buffer.hpp"
#include "reconstruction/core/parallel.hpp"
#include "tests/support/strip_cases.hpp"

namespace tomonest::test {
namespace {

using testing::HasSubstr;

Request sampled(Request request, Sampling sampling) {
  request.settings.sampling = sampling;
  return request;
}

/// Parallel scans of five slices through the balls.
std::vector<std::pair<std::string, Rig>> level_scans() {
  Rig plain = balls_from(0);
  plain.rows = 24;
  plain.geometry.central_row.reset();
  plain.grid.size[2] = 5;
  std::vector<std::pair<std::string, Rig>> scans;
  const auto add = [&](const char* label) -> Rig& { return scans.emplace_back(label, plain).second; };
  add("a turn");
  add("half a turn, backwards").geometry.angles_deg = even_angles(250, 17, -0.72);
  const std::vector<float> random = white_noise(300);
  Rig& uneven = add("uneven angles");
  for (std::size_t i = 0; i < random.size(); ++i) uneven.geometry.angles_deg[i] += 0.5 * random[i];
  Rig& half_fan = add("a half fan");
  half_fan.columns = 110;
  Rig& shifted = add("shifted views");
  for (std::size_t i = 0; i < random.size(); ++i) shifted.geometry.shifts.push_back({3 * random[i], random[299 - i]});
  add("a roll").geometry.roll_deg = -3;
  add("a region of fine voxels").grid = {.size = {121, 190, 5}, .voxel_mm = {0.4, 0.3, 0.7}, .center_mm = {-15, 11, 2}};
  add("coarse voxels").grid = {.size = {53, 53, 5}, .voxel_mm = {3, 3, 3}};
  add("one row of voxels").grid.size[1] = 1;
  return scans;
}

TEST(Gridding, IsAsTrueAsExactInEveryLevelScanAndWithEveryFilter) {
  for (const auto& [label, rig] : level_scans()) {
    const std::vector<float> views = rig.projections();
    const std::vector<float> truth = rig.truth();
    Request request = rig.request();
    for (const Filter filter : {Filter::ramp, Filter::shepp_logan, Filter::cosine, Filter::hamming, Filter::hann}) {
      request.settings.filter = filter;
      request.settings.mask = filter != Filter::cosine;
      const std::vector<float> exact = fdk(sampled(request, Sampling::exact), views).voxels;
      const std::vector<float> ours = fdk(sampled(request, Sampling::gridding), views).voxels;
      EXPECT_LT(relative_rmse(ours, truth), 1.05 * relative_rmse(exact, truth)) << label << ", " << name_of(filter);
      EXPECT_LT(relative_rmse(ours, exact), 0.02) << label << ", " << name_of(filter);
    }
  }
}

TEST(Gridding, KeepsTheLevelOfEachVoxelOfAFlatRegion) {
  for (auto [label, rig] : level_scans()) {
    rig.phantom = {{.solid = Solid::cylinder, .radii_mm = {78, 78, 1000}, .per_mm = 1}};
    const std::vector<float> views = rig.projections(4);
    Request request = rig.request();
    request.settings.filter = Filter::hann;
    const std::vector<float> exact = fdk(sampled(request, Sampling::exact), views).voxels;
    const std::vector<float> ours = fdk(sampled(request, Sampling::gridding), views).voxels;
    double worst = 0;
    for (Index i = 0; i < rig.grid.voxels(); ++i) {
      const auto place = [&](int axis, Index at) {
        return rig.grid.position(axis, static_cast<double>(at % rig.grid.size[axis]));
      };
      if (std::hypot(place(0, i), place(1, i / rig.grid.size[0])) < 65)
        worst = std::max<double>(worst, std::abs(ours[i] - exact[i]));
    }
    EXPECT_LT(worst, 1e-3) << label;
  }
}

TEST(Gridding, GivesTheSameBytesInAnyPartsAndOnAnyThreads) {
  for (const auto& [label, rig] : level_scans()) {
    const std::vector<float> noise = white_noise(rig.columns * rig.rows * std::ssize(rig.geometry.angles_deg));
    const Request request = sampled(rig.request(), Sampling::gridding);
    const std::vector<float> whole = fdk_in_parts(request, noise, 5, 256);
    const auto one_thread = limit_threads(1);
    EXPECT_TRUE(fdk_in_parts(request, noise, 2, 37) == whole) << label;
  }
}

/// A rolled cone through the balls.
Rig rolled(double roll_deg, Index views) {
  Rig rig = balls_from(700);
  rig.rows = 60;
  rig.geometry.central_row.reset();
  rig.geometry.roll_deg = roll_deg;
  rig.geometry.angles_deg = even_angles(views, 0, 360.0 / static_cast<double>(views));
  rig.grid.size[2] = 20;
  return rig;
}

TEST(UprightSampling, IsAsTrueAsExactAndGivesTheSameBytesInAnyParts) {
  for (const auto& [roll, count] : {std::pair{0.5, 300}, {0.5, 70}, {-7.0, 300}}) {
    const Rig rig = rolled(roll, count);
    const std::vector<float> views = rig.projections();
    const std::vector<float> truth = rig.truth();
    const Request request = sampled(rig.request(), Sampling::upright);
    const std::vector<float> ours = fdk(request, views).voxels;
    EXPECT_LT(relative_rmse(ours, truth),
              1.05 * relative_rmse(fdk(sampled(request, Sampling::exact), views).voxels, truth))
        << roll;
    EXPECT_TRUE(fdk_in_parts(request, views, 7, 37) == ours) << roll;
  }
}

TEST(UprightSampling, KeepsEachSlicesLevelAndGivesEachTheSameNoise) {
  Rig rig = rolled(2, 300);
  rig.phantom = {{.solid = Solid::cylinder, .radii_mm = {78, 78, 1000}, .per_mm = 1}};
  rig.grid.size = {96, 96, 20};
  Request request = rig.request();
  request.corrections.truncation = Truncation::none;
  const auto ratios = [&](const std::vector<float>& views) {
    const std::vector<float> exact = fdk(sampled(request, Sampling::exact), views).voxels;
    const std::vector<float> ours = fdk(sampled(request, Sampling::upright), views).voxels;
    std::vector<double> found;
    for (auto a = ours.begin(), b = exact.begin(); a != ours.end();
         a += rig.grid.slice_voxels(), b += rig.grid.slice_voxels()) {
      found.push_back(std::sqrt(std::inner_product(a, a + rig.grid.slice_voxels(), a, 0.0) /
                                std::inner_product(b, b + rig.grid.slice_voxels(), b, 0.0)));
    }
    return found;
  };
  EXPECT_THAT(ratios(rig.projections()), testing::Each(testing::DoubleNear(1, 1e-3)));
  const auto [least, most] = std::ranges::minmax(ratios(white_noise(rig.columns * rig.rows * 300)));
  EXPECT_LT(most, 1.02);
  EXPECT_LT(most / least, 1.03);
}

TEST(CpuSamplings, AutoTakesThemWhereTheyAreFasterAndANameIsKeptOrRefused) {
  const auto chosen = [](Rig rig, Index size, const Settings& settings = {}) {
    rig.columns = rig.rows = size;
    rig.geometry.axis_column.reset();
    rig.geometry.central_row.reset();
    rig.geometry.angles_deg = even_angles(size, 0, 360.0 / static_cast<double>(size));
    rig.grid.size = {size, size, size};
    Request request = rig.request();
    request.settings = settings;
    request.settings.device = Device::cpu;
    const HostBuffer zeros(size * size * size * kFloatBytes);
    return fbp_for(request, ArraySource(zeros.data(), {size, size, size})).target().sampling;
  };
  EXPECT_EQ(chosen(balls_from(0), 400), Sampling::gridding);
  EXPECT_EQ(chosen(balls_from(0), 100), Sampling::exact);
  EXPECT_EQ(chosen(balls_from(0), 400, {.filter = Filter::none}), Sampling::exact);
  EXPECT_EQ(chosen(balls_from(0), 400, {.sampling = Sampling::exact}), Sampling::exact);
  EXPECT_EQ(chosen(rolled(0.5, 1), 400), Sampling::upright);
  EXPECT_EQ(chosen(rolled(0.5, 1), 100), Sampling::exact);
  EXPECT_EQ(chosen(rolled(0, 1), 400), Sampling::exact);
  EXPECT_THAT(refusal([&] { chosen(rolled(0, 1), 100, {.sampling = Sampling::gridding}); }),
              HasSubstr("the beam is a cone"));
  Rig tilted = balls_from(0);
  tilted.geometry.tilt_deg = 20;
  EXPECT_THAT(refusal([&] { chosen(tilted, 100, {.sampling = Sampling::gridding}); }), HasSubstr("cross the slices"));
  tilted = rolled(1, 1);
  tilted.geometry.detector_tilt_deg = 2;
  EXPECT_THAT(refusal([&] { chosen(tilted, 100, {.sampling = Sampling::upright}); }), HasSubstr("tilted"));
}

}  // namespace
}  // namespace tomonest::test
