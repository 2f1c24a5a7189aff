#include <gmock/gmock.h>

#include <numeric>

#include "reconstruction/core/host_buffer.hpp"
#include "reconstruction/device/gpu.hpp"
#include "reconstruction/projectors/strips/plan.hpp"
#include "tests/support/strip_cases.hpp"

namespace tomonest::test {
namespace {

using testing::HasSubstr;

/// The benchmark's problem, at any size. A half angle of 0 is a parallel beam.
struct Problem {
  Index size = 1024;
  Index views = 200;
  double half_angle_deg = 9.5;
  double roll_deg = 0;
  double voxel = 1;

  Scan scan() const {
    const double source = half_angle_deg > 0 ? static_cast<double>(size) / 2 / std::tan(radians(half_angle_deg)) : 0;
    return make_scan({.beam = half_angle_deg > 0 ? Beam::cone : Beam::parallel,
                      .source_to_axis_mm = source,
                      .source_to_detector_mm = source,
                      .angles_deg = even_angles(views, 0, 360.0 / static_cast<double>(views)),
                      .roll_deg = roll_deg},
                     size, size);
  }
  Grid grid() const { return {.size = {size, size, size}, .voxel_mm = {voxel, voxel, voxel}}; }
  SystemGeometry geometry() const { return make_system_geometry(scan(), grid()); }
};

TEST(StripTaps, KeepTheLevelAndTheSameNoiseBetweenRowsAsOnThem) {
  for (const double noise : {0.5, 2.0 / 3, 1.0}) {
    for (const auto& taps : strips::row_taps(0, noise)) {
      EXPECT_NEAR(std::accumulate(taps.begin(), taps.end(), 0.0), 1, 1e-6);
      EXPECT_NEAR(std::sqrt(std::inner_product(taps.begin(), taps.end(), taps.begin(), 0.0) / noise), 1, 0.01) << noise;
    }
  }
  EXPECT_NEAR(strips::row_taps(0, 1)[0][strips::kTapsBefore], 1, 1e-4);
}

TEST(Upright, AVoxelsTexelLiesOnItsPixelAndKeepsItsColumnAlongZ) {
  for (const double half_angle : {0.0, 15.0}) {
    const Problem problem{.size = 100, .views = 7, .half_angle_deg = half_angle, .roll_deg = 3};
    Scan scan = problem.scan();
    for (View& view : scan.views) view.row_step = -1 * view.row_step + 0.1 * unit(view.source);
    const SystemGeometry geometry = make_system_geometry(scan, problem.grid());
    const strips::Upright upright = strips::stand_upright(geometry, 2);
    for (Index i = 0; i < problem.views; ++i) {
      const DetectorFromVoxel& real = geometry.views[i];
      const DetectorFromVoxel& stood = upright.geometry.views[i];
      const Vec3 voxel{17, -25, 31};
      const double row = upright.pixels[i].row(stood.row.at(voxel) / stood.depth.at(voxel));
      const double texel = stood.column.at(voxel) / stood.depth.at(voxel);
      EXPECT_NEAR(row, real.row.at(voxel) / real.depth.at(voxel), 1e-9);
      EXPECT_NEAR(upright.pixels[i].first_column_at(row) + texel * upright.pixels[i].width_at(row),
                  real.column.at(voxel) / real.depth.at(voxel), 1e-9);
      EXPECT_EQ(stood.column.slope.z, 0);
      EXPECT_EQ(stood.depth.slope.z, 0);
    }
  }
}

TEST(Upright, ARegionTakesOnlyTheTexelsThatItNeeds) {
  const strips::Upright upright = strips::stand_upright(Problem{.half_angle_deg = 0, .voxel = 0.125}.geometry(), 2);
  EXPECT_TRUE(upright.level);
  EXPECT_LT(upright.geometry.columns, 128 * std::sqrt(2) + 24);
  EXPECT_LT(upright.geometry.rows, 1024 + 8);
}

class StripChoice : public testing::Test {
 protected:
  void SetUp() override {
    if (cuda_build().empty()) GTEST_SKIP() << "built without CUDA";
  }

  Target chosen(const SystemGeometry& geometry) {
    Target target = gpu;
    choose_projector({.geometry = geometry,
                      .sampling = settings.sampling,
                      .launch = settings.launch,
                      .observer = warnings.observer()},
                     target);
    return target;
  }
  std::string note(const Problem& problem) {
    const Target target = chosen(problem.geometry());
    return target.sampling == Sampling::strips ? "strips" + target.sampling_note : "other: " + target.sampling_note;
  }

  Target gpu{.device = Device::cuda, .gpus = {0}, .architectures = {90}};
  Settings settings;
  Warnings warnings;
};

TEST_F(StripChoice, AutoTakesThemForRollsWideConesAndFineVoxels) {
  for (const double half_angle : {0.0, 1.0, 5.0, 11.0, 20.0}) {
    EXPECT_EQ(note({.views = 1000, .half_angle_deg = half_angle}), "strips") << half_angle;
    EXPECT_EQ(note({.views = 1000, .half_angle_deg = half_angle, .roll_deg = 0.5}), "strips") << half_angle;
    EXPECT_EQ(note({.views = 1000, .half_angle_deg = half_angle, .voxel = 0.5}), "strips") << half_angle;
  }
}

TEST_F(StripChoice, AutoSaysWhyItDoesNot) {
  EXPECT_THAT(note({.views = 2000, .voxel = 1.75}), HasSubstr("more error"));
  EXPECT_THAT(note({.views = 40}), HasSubstr("fewer than 64 views"));
  EXPECT_THAT(note({.views = 9000}), HasSubstr("more than 8192 views"));
  EXPECT_THAT(note({.roll_deg = 50}), HasSubstr("rolled"));
  EXPECT_THAT(note({.size = 128, .half_angle_deg = 19}), HasSubstr("the source is"));
  const Problem problem{.views = 1000};
  EXPECT_THAT(chosen(make_system_geometry(problem.scan(), {.size = {1024, 1024, 1}})).sampling_note,
              HasSubstr("strips would be"));
  gpu.gpus = {0, 1};
  gpu.architectures = {90, 75};
  EXPECT_THAT(note(problem), HasSubstr("this is sm_75"));
  gpu.architectures = {90, 90};
  settings.launch.kernel = Kernel::blocks;
  EXPECT_EQ(chosen(problem.geometry()).sampling, Sampling::packed);
}

TEST_F(StripChoice, ANamedSamplingIsKeptOrRefusedWithTheCause) {
  settings.sampling = Sampling::packed;
  EXPECT_EQ(chosen(Problem{}.geometry()).sampling, Sampling::packed);
  settings.sampling = Sampling::strips;
  EXPECT_EQ(note({.views = 2000, .voxel = 1.75}), "strips");
  EXPECT_THAT(warnings.text, HasSubstr("less accurate"));
  EXPECT_THAT(refusal([&] { note({.half_angle_deg = 0, .voxel = 8}); }), HasSubstr("too many pixels"));
  settings.launch.kernel = Kernel::blocks;
  EXPECT_THAT(refusal([&] { note({}); }), HasSubstr("kernel: tiles or flat"));
  gpu.architectures = {75};
  EXPECT_THROW(note({}), MachineError);
}

TEST(StripShapes, ServeHelicesLaminographyAndCoarseVoxelsOnEveryGpu) {
  for (const auto& [label, form, rig] : strip_cases()) {
    const Index views = std::ssize(rig.geometry.angles_deg);
    const HostBuffer zeros(rig.columns * rig.rows * views * kFloatBytes);
    const SystemGeometry geometry =
        geometry_for(rig.request(), ArraySource(zeros.data(), {rig.columns, rig.rows, views}));
    for (const Index shared_bytes : {kH100SharedBytes, Index{99} * 1024}) {
      const strips::Plan plan = strips::plan_for(geometry, shared_bytes);
      EXPECT_EQ(plan.inaccuracy, "") << label;
      EXPECT_EQ(plan.shape.form, form) << label;
      EXPECT_LE(plan.shape.shared_bytes(), shared_bytes) << label;
      EXPECT_LE(plan.margin, strips::most_margin(geometry)) << label;
    }
  }
}

TEST(StripShapes, RunsShortenAsTheSourceNearsAndFitTheGpu) {
  const auto run = [](Index size, Index shared_bytes) {
    const strips::Shape shape = strips::plain_plan_for(Problem{.size = size}.geometry(), shared_bytes).shape;
    EXPECT_LE(shape.shared_bytes(), shared_bytes);
    return shape.run;
  };
  EXPECT_EQ(run(1024, kH100SharedBytes), 7);
  EXPECT_EQ(run(512, kH100SharedBytes), 5);
  EXPECT_EQ(run(320, kH100SharedBytes), 3);
  EXPECT_EQ(run(128, kH100SharedBytes), 1);
  constexpr Index kSmallest = Index{99} * 1024;
  EXPECT_EQ(run(1024, kSmallest), 7);
  EXPECT_EQ(run(512, kSmallest), 5);
  EXPECT_EQ(run(128, kSmallest), 1);
}

TEST(HalfFloats, TheScaleFollowsTheDataPastAnEmptySampleAndAWildPixel) {
  Rig rig;
  rig.geometry.angles_deg = even_angles(16, 0, 22.5);
  const Index pixels = rig.columns * rig.rows;
  const auto scale = [&](const std::vector<float>& views) {
    return fbp_for(rig.request(), ArraySource(views.data(), {rig.columns, rig.rows, 16}))
        .setup()
        .filter.sizes.weights.scale;
  };
  for (const float value : {1e-9F, 1e6F}) {
    std::vector<float> views(16 * pixels);
    views[13 * pixels + 77] = value;  // the survey reads the even views
    EXPECT_THAT(scale(views) * value, testing::AllOf(testing::Ge(64), testing::Lt(128)));
  }
  std::vector<float> views(16 * pixels, 1);
  views[77] = 1e12;
  EXPECT_EQ(scale(views), 64);
}

}  // namespace
}  // namespace tomonest::test
