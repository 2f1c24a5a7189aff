#include <gtest/gtest.h>

#include "reconstruction/device/host_arrays.hpp"
#include "reconstruction/iterative.hpp"
#include "tests/support/scenes.hpp"

namespace tomonest::test {
namespace {

/// Of the voxels well inside the rod: the shares that are neither zero nor within 10% of water, and that are zero.
std::array<double, 2> dimmed_and_masked(const Volume& volume) {
  std::array<double, 2> counts{};
  double all = 0;
  const Grid& grid = volume.grid;
  for (Index i = 0; i < grid.voxels(); ++i) {
    const double x = grid.position(0, static_cast<double>(i % grid.size[0]));
    const double y = grid.position(1, static_cast<double>(i / grid.size[0] % grid.size[1]));
    if (std::hypot(x, y) > 17) continue;
    ++all;
    if (volume.voxels[i] == 0 || std::abs(volume.voxels[i] / kWater - 1) > 0.1) ++counts[volume.voxels[i] == 0 ? 1 : 0];
  }
  return {counts[0] / all, counts[1] / all};
}

TEST(Mask, LeavesNoVoxelThatSomeViewsMiss) {
  Rig cone{.columns = 56, .rows = 32, .phantom = {{Solid::cylinder, {}, {20, 20, 1000}, {}, kWater}}};
  cone.geometry = {Beam::cone, 100, 200, 2, 2, even_angles(90, 0, 4)};
  Rig rolled = cone;
  rolled.geometry = {.beam = Beam::parallel, .angles_deg = even_angles(90, 0, 2), .roll_deg = 8};
  for (const Rig& rig : {cone, rolled}) {
    Request request = rig.request();
    request.grid = {};
    const std::vector<float> views = rig.projections();
    Volume volume = fdk(request, views);
    EXPECT_EQ(dimmed_and_masked(volume)[0], 0);
    EXPECT_LT(dimmed_and_masked(volume)[1], 0.2);

    request.settings.method = Method::iterative;
    ArraySink sink(volume.voxels.data(), volume.grid);
    iterative(request, ArraySource(views.data(), {rig.columns, rig.rows, 90}), sink);
    EXPECT_EQ(dimmed_and_masked(volume)[0], 0);

    request.settings.mask = false;
    EXPECT_GT(dimmed_and_masked(fdk(request, views))[0], 0.02);
  }
}

}  // namespace
}  // namespace tomonest::test
