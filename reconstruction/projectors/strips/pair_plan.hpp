#pragma once

#include <memory>

#include "reconstruction/geometry/ray_bundle.hpp"
#include "reconstruction/projectors/strips/plan.hpp"

namespace tomonest::strips {

/// How a scan is projected through strips, in both directions. It depends on the whole scan and the whole grid.
struct PairPlan {
  /// The views that the forward projection sums into. Their columns are even in number, and their rows have no bounds.
  SystemGeometry upright;
  std::vector<PixelsFromTexels> pixels;
  /// A texel's width in those of `pixels`. It is over 1 where a pillar would span too many pixels.
  double column_pitch = 1;
  /// False if each texel is a pixel.
  bool resampled = false;
  /// False if a strip's samples can be laid on the texel rows. Otherwise their phase changes from pillar to pillar, and
  /// the blur of interpolating between them is taken back by each view's `sharpening`, the share of a neighbouring row.
  bool dithered = true;
  std::vector<float> sharpening;
  /// A pillar's slices.
  Index depth = 0;
  /// The most texel rows to a detector row.
  double stretch = 1;

  /// The adjoint is a back-projection with these weights.
  SystemGeometry weighted;
  std::shared_ptr<const Plan> adjoint;

  /// As in Projector::Limits.
  Index margin = 0;
  /// Why `auto` should not take the pair; empty if it should.
  std::string inaccuracy;
  bool usable = true;

  /// The window of texel rows from which a band of detector rows is made.
  Index texel_rows(Index rows) const;
  int first_texel_row(Index view, Range rows) const;
};

/// `shared_bytes` is the most shared memory that the GPU gives a thread block.
PairPlan pair_plan_for(const RayGeometry& geometry, Index shared_bytes);

}  // namespace tomonest::strips
