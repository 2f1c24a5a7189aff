#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "reconstruction/core/series.hpp"
#include "tests/support/material_samples.hpp"
#include "tests/support/moved_rigs.hpp"

namespace tomonest::test {
namespace {

using testing::HasSubstr;

/// Its field is 42 mm wide, in voxels of a third of a mm.
Rig under_a_tube(Phantom phantom) {
  return {.geometry = {Beam::cone, 200, 600, 1, 1, even_angles(240, 0, 1.5)},
          .columns = 128,
          .rows = 8,
          .phantom = std::move(phantom),
          .tube = Tube{}};
}

/// The same sample, in each geometry that has whole slices.
std::vector<Rig> on_every_orbit(const Phantom& phantom) {
  std::vector<Rig> rigs(6, under_a_tube(phantom));
  rigs[1].geometry.angles_deg = even_angles(140, 0, 1.5);
  rigs[2].geometry = {Beam::parallel, 0, 0, 1.0 / 3, 1.0 / 3, even_angles(150, 0, 1.2)};
  rigs[3].geometry.detector = Detector::cylinder;
  rigs[4].columns = 80;
  rigs[4].geometry.axis_column = 15.5;
  rigs[5].rows = 16;
  rigs[5].geometry.angles_deg = even_angles(480, 0, 1.5);
  rigs[5].geometry.helix_mm_per_turn = 4;
  return rigs;
}

LabFiles files_of(const Rig& rig) { return LabFiles(LabScan(rig, {.photons = 200000, .gains = 0})); }

/// In the middle slice, over a square of about a mm.
double mean_about(const Volume& volume, Vec3 at, double half_side_mm = 0.5) {
  const Grid& grid = volume.grid;
  Series values;
  for (Index i = 0; i < grid.slice_voxels(); ++i) {
    const auto [y, x] = std::div(i, grid.size[0]);
    if (std::abs(grid.position(0, static_cast<double>(x)) - at.x) <= half_side_mm &&
        std::abs(grid.position(1, static_cast<double>(y)) - at.y) <= half_side_mm)
      values.push_back(volume.voxels[grid.size[2] / 2 * grid.slice_voxels() + i]);
  }
  return average(values);
}

/// Of a block's own material, clear of all that the phantom has within it.
struct Evenness {
  Evenness(const Volume& volume, const Phantom& phantom) {
    Series means;
    for (int i = 0; i < 27 * 17; ++i) {
      const auto [y, x] = std::div(i, 27);
      const Vec3 at{x - 13.0, y - 8.0, 0};
      const auto is_near = [&](const Shape& part) {
        return &part != phantom.data() && norm(horizontal(at - part.center_mm)) < part.radii_mm.x + 1.6;
      };
      if (std::ranges::none_of(phantom, is_near)) means.push_back(mean_about(volume, at));
    }
    level = average(means);
    for (double& mean : means) mean = std::pow(mean / level - 1, 2);
    shading = std::sqrt(average(means));
  }

  double level = 0;
  /// RMS, as a share of the level.
  double shading = 0;
};

void expect_no_hardening(const Rig& rig, const std::string& kinds = "hardening") {
  const LabFiles files = files_of(rig);
  const Evenness before(files.as_given().volume(), rig.phantom);
  const Cured cured = files.cured();
  const Volume volume = cured.volume();
  const Evenness after(volume, rig.phantom);
  EXPECT_EQ(cured.kinds(), kinds);
  EXPECT_GT(before.shading, 0.04);
  EXPECT_LT(after.shading, 0.015);
  EXPECT_NEAR(mean_about(volume, {-8, 2, 0}, 1.5) / after.level, 0, 0.03);
  EXPECT_NEAR(after.level / before.level, 1, 0.1);
}

void expect_no_streaks(const Volume& volume, const Phantom& phantom) {
  const Evenness acrylic(volume, phantom);
  EXPECT_LT(acrylic.shading, 0.03);
  for (const Vec3 at : kVoids) EXPECT_LT(mean_about(volume, at, 0.35), 0.4 * acrylic.level);
  EXPECT_GT(mean_about(volume, kPins[0]), 10 * acrylic.level);
}

TEST(Hardening, IsCuredOnEveryOrbit) {
  for (const Rig& rig : on_every_orbit(bored_block(Material::aluminium))) {
    SCOPED_TRACE(fmt::format("{} views of {} columns", rig.geometry.angles_deg.size(), rig.columns));
    expect_no_hardening(rig);
  }
}

TEST(Hardening, IsCuredInADenserMetalWhichKeepsItsRays) {
  Rig rig = under_a_tube(bored_block(Material::titanium));
  rig.tube = {.kv = 200, .filter_mm = 3};
  expect_no_hardening(rig);
}

TEST(Hardening, OfAPlainRodCannotBeProvenButMayBeStated) {
  Phantom rod;
  embed(rod, rod_at(0, 0, 16), Material::aluminium);
  const LabFiles files = files_of(under_a_tube(rod));
  const auto cupping = [](const Volume& volume) {
    return 1 - mean_about(volume, {}, 2) / mean_about(volume, {14, 0, 0});
  };
  const Cured cured = files.cured();
  EXPECT_EQ(cured.kinds(), "");
  EXPECT_THAT(cured.diagnosis.advice, HasSubstr("beam_hardening: uniform"));
  EXPECT_GT(cupping(cured.volume()), 0.1);
  EXPECT_NEAR(cupping(files.cured({"corrections.beam_hardening=uniform"}).volume()), 0, 0.01);
}

TEST(Hardening, OfARoundCastingIsProvenByItsPores) {
  Phantom casting;
  embed(casting, rod_at(0, 0, 16), Material::aluminium);
  for (const Vec3 at : kVoids)
    embed(casting, {.center_mm = at, .radii_mm = {1.1, 1.1, 1.1}}, Material::air, Material::aluminium);
  const Cured cured = LabFiles(LabScan(under_a_tube(casting), {})).cured();
  EXPECT_EQ(cured.kinds(), "hardening");
  EXPECT_LT(Evenness(cured.volume(), casting).shading, 0.015);
}

TEST(Hardening, IsNotFoundInTheNoiseOfAFaintScan) {
  for (const unsigned seed : {700038, 700108, 700382, 700488})
    EXPECT_EQ(LabFiles(random_sound_scan(seed)).cured().kinds(), "") << seed;
}

TEST(Hardening, IsNotFoundInAGradedBallBesideTheAxis) {
  EXPECT_EQ(LabFiles(random_scan_of_materials(2127)).cured().kinds(), "");
}

TEST(Hardening, AStatedCurveIsKept) {
  const LabFiles files = files_of(under_a_tube(bored_block(Material::aluminium)));
  for (const std::string value : {"off", "[0, 1]", "[0, 1, 0.01]"})
    EXPECT_EQ(files.cured({"corrections.beam_hardening=" + value}).kinds(), "");
  EXPECT_EQ(files.as_given().kinds(), "");
  EXPECT_EQ(files.as_given({"corrections.beam_hardening=auto"}).kinds(), "hardening");
}

TEST(Hardening, SamplesOfSeveralMaterialsAtOneEnergyStayAsTheyAre) {
  for (unsigned seed = 0; seed < 18; ++seed)
    EXPECT_EQ(LabFiles(random_scan_of_materials(seed)).cured().kinds(), "") << seed;
}

TEST(Metal, LeavesNoStreaksOnAnyOrbit) {
  for (const Rig& rig : on_every_orbit(pinned_block(6))) {
    SCOPED_TRACE(fmt::format("{} views of {} columns", rig.geometry.angles_deg.size(), rig.columns));
    const LabFiles files = files_of(rig);
    EXPECT_GT(Evenness(files.as_given().volume(), rig.phantom).shading, 0.3);
    const Cured cured = files.cured();
    EXPECT_THAT(cured.kinds(), testing::EndsWith("metal"));
    expect_no_streaks(cured.volume(), rig.phantom);
  }
}

TEST(Metal, HasNoWeightInASolver) {
  const Rig rig = under_a_tube(pinned_block(3));
  const LabFiles files = files_of(rig);
  for (const std::string method : {"iterative", "sirt", "cgls"}) {
    SCOPED_TRACE(method);
    expect_no_streaks(files.cured({"reconstruction.method=" + method, "reconstruction.passes=10"}).volume(),
                      rig.phantom);
  }
}

TEST(Metal, OutsideARegionIsCuredToo) {
  const LabFiles files = files_of(under_a_tube(pinned_block(6)));
  const Volume whole = files.cured().volume();
  // The band between two pins, in voxels that are finer than the pixels, about as fine, and coarser.
  for (const std::string grid :
       {"size: [20, 20, 2], voxel_mm: 0.1", "size: [8, 8, 2], voxel_mm: 0.3", "size: [2, 2, 1], voxel_mm: 1"}) {
    const Volume region = files.cured({"volume={center_mm: [4, -4.5, 0], " + grid + "}"}).volume();
    EXPECT_NEAR(mean_about(region, {4, -4.5, 0}, 0.9) / mean_about(whole, {4, -4.5, 0}, 0.9), 1, 0.02) << grid;
  }
}

TEST(Metal, KeepsItsMassInVoxelsOfAnySize) {
  const LabFiles files = files_of(under_a_tube(pinned_block(3)));
  for (const std::string grid : {"size: [60, 60, 2], voxel_mm: 0.1", "size: [6, 6, 1], voxel_mm: 1"}) {
    const std::vector<std::string> keys{"volume={center_mm: [-8, -4.5, 0], " + grid + "}",
                                        "corrections.beam_hardening=off"};
    const auto mass = [](const Cured& cured) { return mean_about(cured.volume(), kPins[0], 3); };
    EXPECT_NEAR(mass(files.cured(keys)) / mass(files.as_given(keys)), 1, 0.1) << grid;
  }
}

TEST(Metal, InManySmallGrainsIsLeftToTheCurve) {
  Phantom block = bored_block(Material::aluminium);
  for (int i = 0; i < 20; ++i)
    embed(block, rod_at(2.8 * (i % 10) - 12.6, i < 10 ? -8.8 : 8.8, 0.5), Material::iron, Material::aluminium);
  EXPECT_EQ(files_of(under_a_tube(block)).cured().kinds(), "hardening");
}

TEST(Metal, IsFoundInAnOverfilledFieldAndFarFromTheCentralPlane) {
  Rig wide = under_a_tube(pinned_block(3));
  wide.phantom[0].radii_mm = {26, 18, 1000};
  Rig high = under_a_tube(pinned_block(0));
  high.geometry = {Beam::cone, 100, 200, 1, 1, even_angles(120, 0, 3)};
  high.columns = 88;
  high.rows = 64;
  for (const Vec3 at : std::span(kPins).first(3))
    embed(high.phantom, {.center_mm = at + Vec3{0, 0, 9}, .radii_mm = {1.8, 1.8, 1.8}}, Material::iron,
          Material::acrylic);
  for (Rig rig : {wide, high}) {
    EXPECT_THAT(files_of(rig).cured().kinds(), testing::EndsWith("metal"));
    rig.tube.reset();
    EXPECT_EQ(files_of(rig).cured().kinds(), "");
  }
}

TEST(Metal, AtOneEnergyKeepsItsRays) {
  Rig rig = under_a_tube(pinned_block(3));
  rig.tube.reset();
  EXPECT_EQ(files_of(rig).cured().kinds(), "");
  // Tubes, foils and grains, whose own edges look like streaks.
  for (const unsigned seed : {700035, 700131, 700227, 700306})
    EXPECT_EQ(LabFiles(random_sound_scan(seed)).cured().kinds(), "") << seed;
}

TEST(Metal, IsCuredTogetherWithMotionAndHardening) {
  Phantom casting;
  embed(casting, rod_at(0, 0, 18), Material::aluminium);
  for (const Vec3 at : std::span(kPins).first(3))
    embed(casting, rod_at(at.x, at.y, 1), Material::copper, Material::aluminium);
  for (int i = 0; i < 14; ++i) {
    const Vec3 at = rotated({15, 0, 0.7 * i - 4.5}, 2, 2.4 * i);
    embed(casting, {.center_mm = at, .radii_mm = {1.2, 1.2, 1.2}}, Material::air, Material::aluminium);
  }
  Rig rig = under_a_tube(casting);
  rig.rows = 32;
  const Rig shaken = moved(rig, jitter(1.5, 1.5));
  const Cured cured = files_of(shaken).cured();
  EXPECT_THAT(cured.kinds(), testing::EndsWith("motion hardening metal"));
  EXPECT_THAT(shift_errors(shaken, cured), testing::Each(testing::Lt(0.2)));
  EXPECT_LT(Evenness(cured.volume(), casting).shading, 0.015);
}

/// A core of 120 mm with a few pores, of which the field holds a fifth.
Rig inside_a_core(Vec3 centre) {
  Rig rig{.geometry = {Beam::cone, 300, 600, 0.5, 0.5, even_angles(120, 0, 3)}, .columns = 96, .rows = 8};
  rig.phantom = {rod_at(centre.x, centre.y, 60), rod_at(4, 5, 1.5), rod_at(-6, 3, 1), rod_at(30, -12, 2)};
  for (Shape& shape : rig.phantom) shape.per_mm = -kWater;
  rig.phantom[0].per_mm = kWater;
  return rig;
}

void expect_level_of_water(const Volume& volume) {
  for (const Vec3 at : {Vec3{}, Vec3{9, 0, 0}, Vec3{-9, -2, 0}, Vec3{0, 9, 0}, Vec3{0, -9, 0}})
    EXPECT_NEAR(mean_about(volume, at, 1.5) / kWater, 1, 0.03) << at.x << ", " << at.y;
  EXPECT_NEAR(mean_about(volume, {4, 5, 0}) / kWater, 0, 0.05);
}

TEST(LargerSample, HasItsLevelWhereverItStands) {
  for (const Vec3 centre : {Vec3{}, Vec3{25, 0, 0}, Vec3{-20, 35, 0}}) {
    const Cured cured = files_of(inside_a_core(centre)).cured({"corrections.sample_diameter_mm=120"});
    EXPECT_EQ(cured.kinds(), "");
    expect_level_of_water(cured.volume());
  }
}

TEST(LargerSample, HasItsLevelOnEveryOrbitAndInASolver) {
  std::vector<Rig> rigs(5, inside_a_core({20, -10, 0}));
  rigs[0].geometry.angles_deg = even_angles(100, 0, 2);
  rigs[1].geometry = {Beam::parallel, 0, 0, 0.25, 0.25, even_angles(120, 0, 1.5)};
  rigs[2].geometry.detector = Detector::cylinder;
  rigs[3].columns = 60;
  rigs[3].geometry.axis_column = 11.5;
  rigs[4].rows = 16;
  rigs[4].geometry.angles_deg = even_angles(240, 0, 3);
  rigs[4].geometry.helix_mm_per_turn = 3;
  for (std::size_t i = 0; i < rigs.size(); ++i) {
    SCOPED_TRACE(i);
    expect_level_of_water(files_of(rigs[i]).cured({"corrections.sample_diameter_mm=120"}).volume());
  }
  expect_level_of_water(files_of(inside_a_core({20, -10, 0}))
                            .cured({"corrections.sample_diameter_mm=120", "reconstruction.method=iterative"})
                            .volume());
}

TEST(LargerSample, IsWithheldWithoutItsDiameter) {
  const Cured cured = files_of(inside_a_core({25, 0, 0})).cured();
  ASSERT_EQ(cured.kinds(), "!wide_object");
  EXPECT_TRUE(cured.is_withheld());
  EXPECT_THAT(cured.findings()[0].message, HasSubstr("corrections.sample_diameter_mm"));
}

TEST(LargerSample, ADiameterThatTheViewsContradictIsRefused) {
  const LabFiles files = files_of(inside_a_core({}));
  const auto refusal_of = [&](const std::string& mm) {
    return refusal([&] { files.cured({"corrections.sample_diameter_mm=" + mm}).volume(); });
  };
  EXPECT_THAT(refusal_of("12"), HasSubstr("from those of any cylinder of 12 mm"));
  EXPECT_THAT(refusal_of("120000"), HasSubstr("would reach the source"));
}

}  // namespace
}  // namespace tomonest::test
