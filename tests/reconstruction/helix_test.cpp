#include <gmock/gmock.h>

#include <mutex>
#include <regex>
#include <set>

#include "reconstruction/device/host_arrays.hpp"
#include "reconstruction/operators/fbp.hpp"
#include "reconstruction/projectors/cpu/backproject.hpp"
#include "tests/support/scenes.hpp"

namespace tomonest::test {
namespace {

using testing::HasSubstr;

/// The detector sees 12 mm of the axis, and the scan is long enough for the volume's 12 mm.
Rig helical(double pitch, double step_deg = 2) {
  Rig rig;
  rig.rows = 24;
  rig.geometry.helix_mm_per_turn = 12 * pitch;
  rig.geometry.angles_deg =
      even_angles(std::llround((12 / std::abs(12 * pitch) + 1) * 360 / std::abs(step_deg)), 25, step_deg);
  return rig;
}

testing::AssertionResult is_right(const Rig& rig, double radius_mm = 20) {
  Warnings warnings;
  const Volume volume = fdk(rig.request(), rig.projections(), warnings.observer());
  if (!warnings.text.empty()) return testing::AssertionFailure() << warnings.text;
  return shows_rod_and_beads(volume, radius_mm);
}

TEST(Helix, ReconstructsAtAnyPitchInEitherSense) {
  EXPECT_TRUE(is_right(helical(0.3)));
  EXPECT_TRUE(is_right(helical(-0.8)));
  EXPECT_TRUE(is_right(helical(1, -2)));
  EXPECT_TRUE(is_right(helical(-1.45, -1.5)));
}

TEST(Helix, TakesRollOffsetsACylinderAndAParallelBeam) {
  Rig rig = helical(0.9);
  rig.geometry.roll_deg = 1.5;
  rig.geometry.axis_column = 57.8;
  rig.geometry.central_row = 12.7;
  EXPECT_TRUE(is_right(rig));
  rig.geometry.detector = Detector::cylinder;
  rig.geometry.source_to_axis_mm = 90;
  rig.geometry.source_to_detector_mm = 180;
  EXPECT_TRUE(is_right(rig));
  rig.geometry.detector = Detector::flat;
  rig.geometry.beam = Beam::parallel;
  rig.geometry.pixel_width_mm = rig.geometry.pixel_height_mm = 0.5;
  EXPECT_TRUE(is_right(rig));
}

TEST(Helix, CountsOnWhereAnEncoderStartsAgain) {
  for (const double step : {2.0, -2.0}) {
    const Rig rig = helical(0.3, step);
    const std::vector<float> views = rig.projections();
    for (const double least : {0.0, -180.0}) {
      Rig logged = rig;
      for (double& angle : logged.geometry.angles_deg) angle = least + wrap(angle - least, 360);
      EXPECT_LT(relative_rmse(fdk(logged.request(), views).voxels, fdk(rig.request(), views).voxels), 1e-5);
    }
  }
  EXPECT_THAT(refusal([] { unwrapped_angles({0, 350, 10, 200, 20}); }), HasSubstr("count on past 360"));
}

TEST(Helix, InAParallelBeamTakesShiftsOfSeveralRows) {
  Rig rig = helical(0.6);
  rig.geometry.beam = Beam::parallel;
  rig.geometry.pixel_width_mm = rig.geometry.pixel_height_mm = 0.5;
  for (std::size_t i = 0; i < rig.geometry.angles_deg.size(); ++i)
    rig.geometry.shifts.push_back({0, static_cast<double>(i * i % 9) - 4});
  EXPECT_TRUE(is_right(rig));
}

TEST(Helix, TakesAHighPitchInAWideFan) {
  // Half of the fan is 25 degrees, as in a medical scanner.
  Rig rig = helical(1.15);
  rig.geometry.source_to_axis_mm = 64;
  rig.geometry.source_to_detector_mm = 128;
  rig.geometry.detector = Detector::cylinder;
  EXPECT_TRUE(is_right(rig));
}

TEST(Helix, TakesAHalfFan) {
  for (const double axis : {13.0, 55.5}) {
    Rig rig = helical(0.6);
    rig.columns = 70;
    rig.geometry.axis_column = axis;
    EXPECT_TRUE(is_right(rig)) << axis;
  }
}

TEST(Helix, ContinuesRowsThatTheObjectOverfills) {
  Rig rig = helical(1);
  rig.phantom = rod_with_beads(36);
  const Volume volume = fdk(rig.request(), rig.projections());
  for (const Index x : {44, 85}) EXPECT_NEAR(volume.at(x, 44, 12) / kWater, 1, 0.03);
}

TEST(Helix, TheDefaultVolumeIsWhatWasFullySeenAndVoxelsBeyondAreZero) {
  Rig rig = helical(1);
  rig.geometry.height_mm = 100;
  rig.phantom = {{Solid::cylinder, {}, {26, 26, 1000}, {}, kWater}};
  Request request = rig.request();
  request.grid = {};
  Warnings warnings;
  const Volume whole = fdk(request, rig.projections(), warnings.observer());
  EXPECT_EQ(warnings.text, "");
  EXPECT_NEAR(whole.grid.center_mm.z, 100, 0.1);
  // 24 mm of travel and 12 of detector, less half a turn and a fan at each end, and the margins.
  EXPECT_NEAR(static_cast<double>(whole.grid.size[2]) / 2, 20, 1.5);

  request.grid = {.size = {{112, 112, 80}}, .voxel_mm = whole.grid.voxel_mm, .center_mm = {0, 0, 100}};
  const Volume longer = fdk(request, rig.projections(), warnings.observer());
  EXPECT_THAT(warnings.text, HasSubstr("voxels that some direction misses are zero"));
  for (const Volume* volume : {&whole, &longer}) {
    for (Index z = 0; z < volume->grid.size[2]; ++z) {
      for (const auto& [x, y] : {std::pair{56, 56}, {10, 56}, {101, 56}, {56, 10}, {56, 101}}) {
        const float value = volume->at(x, y, z);
        if (volume == &longer && value == 0) continue;
        EXPECT_NEAR(value / kWater, 1, 0.02) << x << " " << y << " " << z;
      }
    }
  }
  EXPECT_EQ(longer.at(56, 56, 0), 0);
}

TEST(Helix, APitchWithGapsIsRefusedWithTheLargestThatWouldDo) {
  const std::string message = refusal([&] { fdk(helical(2.2).request(), helical(2.2).projections(1)); });
  std::smatch found;
  ASSERT_TRUE(std::regex_search(message, found, std::regex("would do is ([0-9.]+) mm"))) << message;
  const double largest = std::stod(found[1]) / 12;
  // Tam and Danielsson's window allows 1.83 at this fan.
  EXPECT_GT(largest, 1.55);
  EXPECT_LT(largest, 1.83);
  EXPECT_TRUE(shows_rod_and_beads(fdk(helical(largest).request(), helical(largest).projections()), 20, 0.005, 0.02));
  EXPECT_THAT(refusal([&] { resolve_grid({.scan = helical(1.02 * largest).scan()}); }), HasSubstr("leaves gaps"));

  Rig brief = helical(1);
  brief.geometry.angles_deg.resize(80);
  EXPECT_THAT(refusal([&] { resolve_grid({.scan = brief.scan()}); }), HasSubstr("shows no slice"));
}

TEST(Helix, ARiseTheWrongWayIsWarnedOf) {
  Warnings warnings;
  fdk(helical(-1).request(), helical(1).projections(), warnings.observer());
  EXPECT_THAT(warnings.text, HasSubstr("negate helix_mm_per_turn"));
}

TEST(Helix, GivesTheSameBytesInAnySlabsAtEveryStride) {
  for (const auto& [rows, voxel_mm, stride] : {std::tuple{24, 0.5, 1}, {48, 0.1, 4}, {96, 0.05, 16}}) {
    Rig rig = helical(1, 4);
    rig.rows = rows;
    rig.geometry.roll_deg = 1;
    rig.grid = {.size = {30, 20, 70}, .voxel_mm = {1.5, 1.5, voxel_mm}};
    const std::vector<float> noise = white_noise(rig.columns * rows * 180);
    const ArraySource source(noise.data(), {.columns = rig.columns, .rows = rows, .views = 180});
    EXPECT_EQ(geometry_for(rig.request(), source).helix.stride, stride);
    EXPECT_TRUE(fdk_in_parts(rig.request(), noise, 70, 180) == fdk_in_parts(rig.request(), noise, 7, 5)) << stride;
  }
}

TEST(Helix, ASlabReadsOnlyTheViewsThatSeeIt) {
  struct Watched : ArraySource {
    using ArraySource::ArraySource;
    void read(Index view, Range rows, void* out) const override {
      const std::scoped_lock lock(mutex);
      views.insert(view);
      ArraySource::read(view, rows, out);
    }
    mutable std::mutex mutex;
    mutable std::set<Index> views;
  };
  Rig rig = helical(1);
  rig.geometry.angles_deg = even_angles(1800, 0, 2);
  rig.grid.size[2] = 2;
  const std::vector<float> views = rig.projections(1);
  const Watched source(views.data(), {.columns = rig.columns, .rows = rig.rows, .views = 1800});
  std::vector<float> voxels(rig.grid.voxels());
  ArraySink sink(voxels.data(), rig.grid);
  fdk(rig.request(), source, sink);
  // A turn passes the slices on the axis. The rest is for the rim, the margins and the survey's eight views.
  EXPECT_LT(source.views.size(), 1.6 * 180);
}

TEST(Helix, TheCpuDoesNoWorkForViewsThatMissASlab) {
  Rig rig = helical(1);
  rig.geometry.angles_deg = even_angles(1800, 0, 2);
  const std::vector<float> views(rig.columns * rig.rows * 1800);
  const ArraySource source(views.data(), {.columns = rig.columns, .rows = rig.rows, .views = 1800});
  const SystemGeometry geometry = geometry_for(rig.request(), source);
  // Each piece of work first asks whether to stop, so no pixel is read.
  const auto add = [&](Range batch) {
    cpu::backproject(geometry, {.views = batch}, geometry.grid.box(), nullptr, {.should_stop = [] { return true; }});
  };
  EXPECT_THROW(add({800, 1000}), Interrupted);
  EXPECT_NO_THROW(add({0, 200}));
}

/// The level that departs most from water, among the middles of the discs of a stack.
double worst_disc(const CircularGeometry& geometry, Index rows) {
  Rig rig{.geometry = geometry,
          .rows = rows,
          .grid = {.size = {40, 40, 9}, .voxel_mm = {1, 1, 8}},
          .phantom = {},
          .voxel_mean = false};
  for (int disc = -6; disc <= 6; ++disc)
    rig.phantom.push_back({Solid::cylinder, {0, 0, 8.0 * disc}, {22, 22, 2}, {}, kWater});
  const Volume volume = fdk(rig.request(), rig.projections());
  double worst = 0;
  for (Index z = 0; z < 9; ++z) {
    double sum = 0;
    double count = 0;
    for (Index i = 0; i < rig.grid.slice_voxels(); ++i) {
      const Index y = i / 40;
      if (std::hypot(rig.grid.position(0, i % 40), rig.grid.position(1, y)) > 19) continue;
      sum += volume.voxels[z * rig.grid.slice_voxels() + i] / kWater;
      ++count;
    }
    worst = std::max(worst, std::abs(sum / count - 1));
  }
  return worst;
}

TEST(Helix, KeepsTheLevelOfThinDiscsWhereACircleDoesNot) {
  // 70 rows make a half cone of 5 degrees.
  CircularGeometry geometry = Rig().geometry;
  EXPECT_GT(worst_disc(geometry, 170), 0.1);
  for (const double pitch : {0.6, 1.0, 1.4}) {
    geometry.helix_mm_per_turn = 35 * pitch;
    geometry.angles_deg = even_angles(std::llround((64 / (35 * pitch) + 1) * 180), 0, 2);
    const double worst = worst_disc(geometry, 70);
    RecordProperty(std::to_string(pitch), std::to_string(worst));
    EXPECT_LT(worst, 0.02) << pitch;
  }
}

}  // namespace
}  // namespace tomonest::test
