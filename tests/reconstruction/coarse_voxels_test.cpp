#include <gtest/gtest.h>

#include <numeric>

#include "tests/support/scenes.hpp"

namespace tomonest::test {
namespace {

/// The means of a volume's voxels over blocks of `sides`.
std::vector<float> block_means(const Volume& fine, std::array<Index, 3> sides) {
  const auto [nx, ny, nz] = fine.grid.size;
  const Box coarse{{0, nx / sides[0]}, {0, ny / sides[1]}, {0, nz / sides[2]}};
  std::vector<float> means(coarse.count());
  for (Index i = 0; i < fine.grid.voxels(); ++i) {
    means[coarse.offset(i % nx / sides[0], i / nx % ny / sides[1], i / (nx * ny) / sides[2])] +=
        fine.voxels[i] / static_cast<float>(sides[0] * sides[1] * sides[2]);
  }
  return means;
}

TEST(CoarseVoxels, HoldTheMeanOfFineOnes) {
  for (const int kind : {0, 1, 2}) {
    Rig rig{.grid = {{96, 96, 24}, {0.5, 0.5, 0.5}, {}}};
    if (kind == 1) rig.geometry = {Beam::parallel, 0, 0, 0.5, 0.5, even_angles(180, 0, 1)};
    if (kind == 2) {
      rig.geometry.angles_deg = even_angles(360, 0, 2);
      rig.geometry.helix_mm_per_turn = 16;
    }
    // A foil and a wire, which both lie between the centres of coarse voxels.
    rig.phantom.push_back({Solid::cylinder, {}, {10, 10, 0.5}, {}, 5 * kWater});
    rig.phantom.push_back({Solid::cylinder, {12, -6, 0}, {0.5, 0.5, 100}, {}, 10 * kWater});
    const std::vector<float> views = rig.projections();
    const Volume fine = fdk(rig.request(), views);
    for (const std::array<Index, 3> sides : {std::array<Index, 3>{4, 4, 4}, {3, 3, 3}, {1, 1, 6}, {1, 4, 1}}) {
      Rig coarse = rig;
      for (int axis = 0; axis < 3; ++axis) {
        coarse.grid.size[axis] /= sides[axis];
        coarse.grid.voxel_mm[axis] *= static_cast<double>(sides[axis]);
      }
      EXPECT_LT(relative_rmse(fdk(coarse.request(), views).voxels, block_means(fine, sides)), 0.03)
          << "scan " << kind << ", voxels of " << sides[0] << " x " << sides[1] << " x " << sides[2];
    }
  }
}

TEST(CoarseVoxels, DoNotDependOnTheSlabs) {
  const Rig rig{.grid = {{22, 22, 10}, {2, 2, 2}, {}}};
  const std::vector<float> views = rig.projections();
  EXPECT_TRUE(fdk_in_parts(rig.request(), views, 10, 180) == fdk_in_parts(rig.request(), views, 3, 7));
}

}  // namespace
}  // namespace tomonest::test
