#include <gmock/gmock.h>

#include <algorithm>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/projectors/strips/pair_plan.hpp"
#include "reconstruction/projectors/texture/sizes.hpp"
#include "tests/support/operators.hpp"

namespace tomonest::test {
namespace {

using testing::HasSubstr;

Settings on_cpu(Index host_memory = 0) { return {.device = Device::cpu, .host_memory = host_memory}; }

TEST(Transform, MatchesAnalyticProjectionsFromAnyDirection) {
  const Phantom egg{{.center_mm = {1, -2, 0.5}, .radii_mm = {14, 10, 12}, .rotation_deg = {20, 30, 40}, .per_mm = 0.1}};
  const Grid grid{.size = {72, 61, 80}, .voxel_mm = {0.5, 0.6, 0.45}, .center_mm = {0.3, -1, 0}};
  std::vector<float> voxels(grid.voxels());
  voxelize(egg, grid, grid.box(), 4, voxels.data());
  for (unsigned seed = 0; seed < 6; ++seed) {
    const Scan scan = random_setting(seed).scan;
    XrayTransform transform(scan, grid, on_cpu());
    // Half a voxel's shift would give 0.04.
    EXPECT_LT(relative_rmse(forward(transform, voxels), project_all(egg, scan, 1)), 0.02) << seed;
  }
}

TEST(Transform, SumsARowOfVoxelsTimesItsLength) {
  const Scan scan =
      make_scan({.beam = Beam::parallel, .pixel_width_mm = 2, .pixel_height_mm = 1, .angles_deg = {0, 90}}, 2, 1);
  XrayTransform transform(scan, {.size = {2, 2, 1}, .voxel_mm = {2, 2, 1}}, on_cpu());
  EXPECT_THAT(forward(transform, {1, 2, 4, 8}), testing::Pointwise(testing::FloatNear(1e-5), {10, 20, 6, 24}));
}

TEST(Transform, HasItsTransposeForAnAdjoint) {
  for (unsigned seed = 0; seed < 36; ++seed) {
    const auto [scan, grid] = random_setting(seed);
    XrayTransform transform(scan, grid, on_cpu());
    EXPECT_LT(dot_mismatch(transform, seed), 1e-5) << seed;
  }
}

TEST(Transform, IsLinearOverFortyDecades) {
  const auto [scan, grid] = random_setting(2);
  XrayTransform transform(scan, grid, on_cpu());
  for (const float factor : {1e-20F, 1e20F}) EXPECT_LT(nonlinearity(transform, factor), 1e-6) << factor;
}

TEST(Transform, GivesTheSameBytesOnAnyThreadsAndWithinAnyBudget) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    const Scan scan = random_setting(seed).scan;
    const Grid grid{.size = {130, 100, 90}, .voxel_mm = {0.4, 0.4, 0.4}};
    XrayTransform whole(scan, grid, on_cpu());
    Settings lean = on_cpu(5 * kMiB);
    lean.threads = 1;
    const std::shared_ptr<void> limit = limit_threads(1);
    XrayTransform split(scan, grid, lean);
    const std::vector<float> x = random_array(whole.domain(), seed);
    const std::vector<float> y = forward(whole, x);
    EXPECT_TRUE(forward(split, x) == y) << seed;
    EXPECT_TRUE(adjoint(split, y) == adjoint(whole, y)) << seed;
  }
}

TEST(Transform, TakesSomeOfTheViews) {
  const auto [scan, grid] = random_setting(0);
  XrayTransform transform(scan, grid, on_cpu());
  std::vector<float> x = random_array(grid.size, 1);
  const std::vector<float> all = forward(transform, x);
  std::vector<float> last(scan.columns * scan.rows);
  transform.forward(
      {grid.size, host_storage(x.data())},
      Store({scan.columns, scan.rows, 1}, host_storage(last.data())).numbered_from(scan.view_count() - 1));
  EXPECT_TRUE(std::equal(last.rbegin(), last.rend(), all.rbegin()));
}

/// Zeros, but for the floats from `first` on.
class TopStorage : public Storage {
 public:
  TopStorage(Index first, std::vector<float> floats) : top(std::move(floats)), first_(first) {}

  void read(Index first, Index count, float* out) const override {
    for (Index i = 0; i < count; ++i) out[i] = first + i < first_ ? 0 : top.at(first + i - first_);
  }
  void write(Index first, Index count, const float* in) override {
    for (Index i = std::max<Index>(first_ - first, 0); i < count; ++i) top.at(first + i - first_) = in[i];
  }

  std::vector<float> top;

 private:
  Index first_;
};

TEST(Transform, ReachesTheLastSliceOfAVolumePast32Bits) {
  const HugeSetting huge;
  XrayTransform top(huge.scan, huge.top, on_cpu());
  XrayTransform whole(huge.scan, huge.whole, on_cpu(kGiB));
  const auto storage = std::make_shared<TopStorage>(huge.offset(), random_array(huge.top.size, 1));
  std::vector<float> views(huge.scan.columns * huge.scan.rows * huge.scan.view_count());
  whole.forward({whole.domain(), storage}, {whole.range(), host_storage(views.data())});
  EXPECT_LT(relative_rmse(views, forward(top, storage->top)), 1e-3);
  whole.adjoint({whole.range(), host_storage(views.data())}, {whole.domain(), storage});
  EXPECT_LT(relative_rmse(storage->top, adjoint(top, views)), 1e-3);
}

TEST(Transform, NamesWhatIsWrong) {
  const Rig rig;
  const auto make = [&](const Grid& grid, Index budget) {
    return refusal([&] { XrayTransform(rig.scan(), grid, on_cpu(budget)); });
  };
  EXPECT_THAT(make({.size = {500, 500, 4}}, 0), HasSubstr("reaches the source"));
  EXPECT_THAT(make(rig.grid, 1000), HasSubstr("it needs at least"));
  XrayTransform transform(rig.scan(), rig.grid, on_cpu());
  const Store wrong({3, 4, 5}, new_host_storage(60));
  const Store volume(rig.grid.size, new_host_storage(rig.grid.voxels()));
  EXPECT_THAT(refusal([&] { transform.forward(wrong, wrong); }), HasSubstr("3 x 4 x 5 voxels"));
  EXPECT_THAT(refusal([&] { transform.adjoint(wrong, volume); }), HasSubstr("not among the scan's 180 views"));
}

strips::PairPlan plan_of(double source_mm, double voxel_mm, double roll_deg = 0) {
  const CircularGeometry circle{Beam::cone, source_mm, 2 * source_mm, 2, 2, even_angles(72, 0, 5), {}, {}, roll_deg};
  const auto side = static_cast<Index>(1024 / voxel_mm);
  const Grid grid{.size = {side, side, side}, .voxel_mm = {voxel_mm, voxel_mm, voxel_mm}};
  return strips::pair_plan_for(make_ray_geometry(make_scan(circle, 1024, 1024), grid));
}

TEST(PairPlan, SumsIntoPixelsWhereItCanAndSaysWhereItIsInaccurate) {
  const strips::PairPlan usual = plan_of(3072, 1);
  EXPECT_EQ(usual.inaccuracy, "");
  EXPECT_FALSE(usual.resampled);
  EXPECT_EQ(usual.depth, 69);
  EXPECT_TRUE(plan_of(3072, 1, 0.5).resampled);
  EXPECT_GT(plan_of(3072, 2).column_pitch, 1.9);
  EXPECT_THAT(plan_of(3072, 2).inaccuracy, HasSubstr("a voxel spans 2 pixels"));
  EXPECT_FALSE(plan_of(1400, 1).usable);
}

}  // namespace
}  // namespace tomonest::test
