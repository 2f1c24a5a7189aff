#include <fmt/format.h>
#include <gmock/gmock.h>

#include "reconstruction/projectors/strips/plan.hpp"
#include "tests/cuda/gpu_test.hpp"
#include "tests/support/strip_cases.hpp"

namespace tomonest::test {
namespace {

using StripGeometries = GpuTest;

/// The RMS step of the difference from one brick to the next, over that between the neighbours beside those, along the
/// worst axis.
double seams(const Volume& ours, const Volume& exact, CellShape brick) {
  const Grid& grid = ours.grid;
  double worst = 0;
  Index stride = 1;
  for (int axis = 0; axis < 3; stride *= grid.size[axis++]) {
    const Index side = std::array{brick.x, brick.y, brick.z}[axis];
    std::array<double, 2> squares{};
    std::array<double, 2> counts{};
    for (Index i = 0; i < grid.voxels(); ++i) {
      const Index place = i / stride % grid.size[axis];
      const Index from_seam = std::min(place % side, side - place % side);
      if (place < 2 || from_seam > 1) continue;
      const double step = (ours.voxels[i] - exact.voxels[i]) - (ours.voxels[i - stride] - exact.voxels[i - stride]);
      squares[from_seam] += step * step;
      ++counts[from_seam];
    }
    if (counts[0] > 0) worst = std::max(worst, std::sqrt(squares[0] / counts[0] / (squares[1] / counts[1])));
  }
  return worst;
}

/// How far the mean of the worst block of this shape is from `exact`'s, within 50 voxels of the axis.
double level_error(const Volume& ours, const Volume& exact, CellShape shape) {
  const Box all = ours.grid.box();
  const Tiling blocks({{48, 112}, {48, 112}, all.z}, shape);
  double worst = 0;
  for (Index i = 0; i < blocks.count(); ++i) {
    const Box block = blocks[i];
    double difference = 0;
    for (Index k = 0; k < block.count(); ++k) {
      const Index voxel = all.offset(block.x.begin + k % shape.x, block.y.begin + k / shape.x % shape.y,
                                     block.z.begin + k / (shape.x * shape.y));
      difference += ours.voxels[voxel] - exact.voxels[voxel];
    }
    worst = std::max(worst, std::abs(difference) / static_cast<double>(block.count()));
  }
  return worst;
}

TEST_F(StripGeometries, AreAsTrueAsExactWithNoSeamsAndTheSameBytesInAnyParts) {
  for (const auto& [label, form, rig] : strip_cases()) {
    SCOPED_TRACE(label);
    const std::vector<float> views = rig.projections();
    const Request request = on_gpu(rig.request(), Sampling::strips);
    const ArraySource source(views.data(), {rig.columns, rig.rows, request.scan.view_count()});
    const strips::Shape shape = strips::plan_for(geometry_for(request, source), kH100SharedBytes).shape;
    const Volume ours = fdk(request, views);
    const Volume exact = fdk(on_gpu(request, Sampling::exact), views);
    const std::vector<float> truth = rig.truth();
    const double ratio = relative_rmse(ours.voxels, truth) / relative_rmse(exact.voxels, truth);
    const double apart = relative_rmse(ours.voxels, exact.voxels);
    const double steps = seams(ours, exact, shape.brick());
    fmt::print("{}: run {}, RMSE {:+.2f}%, {:.2f}% from exact, steps at seams {:.2f}\n", label, shape.run,
               100 * (ratio - 1), 100 * apart, steps);
    EXPECT_LT(ratio, 1.05);
    EXPECT_LT(apart, 5e-2);
    EXPECT_LT(steps, 1.5);
    EXPECT_TRUE(fdk_in_parts(on_gpu(request, Sampling::strips, {Kernel::flat}), views, 37, 46) == ours.voxels);
  }
}

TEST_F(StripGeometries, KeepAFlatRegionsLevel) {
  for (auto [label, form, rig] : strip_cases()) {
    // Laminography sees only what is flat.
    const double height_mm = rig.geometry.tilt_deg != 0 ? 60 : 1000;
    rig.phantom = {{.solid = Solid::cylinder, .radii_mm = {75, 75, height_mm}, .per_mm = 1}};
    rig.grid.size[2] = std::min<Index>(rig.grid.size[2], 64);
    const std::vector<float> views = rig.projections(1);
    const Volume ours = fdk(on_gpu(rig.request(), Sampling::strips), views);
    const Volume exact = fdk(on_gpu(rig.request(), Sampling::exact), views);
    // Thin blocks show a ripple from one voxel of a patch to the next.
    const double error = std::max(level_error(ours, exact, {4, 4, 4}), level_error(ours, exact, {1, 16, 16}));
    fmt::print("{}: the worst block is {:.4f}% off\n", label, 100 * error);
    EXPECT_LT(error, 1e-3) << label;
  }
}

}  // namespace
}  // namespace tomonest::test
