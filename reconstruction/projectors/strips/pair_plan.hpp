#pragma once

#include <string>

#include "reconstruction/geometry/ray_bundle.hpp"
#include "reconstruction/projectors/strips/plan.hpp"

namespace tomonest::strips {

/// How a scan is projected through strips, in both directions. It depends on the whole scan and the whole grid.
struct PairPlan {
  /// The views that the forward projection sums into. Their columns fill whole chunks, and their rows have no bounds.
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
  /// A power of two near the most that a texel takes of its pixels' values in the transpose, in mm.
  double texel_mm = 1;

  /// As in Projector::Limits.
  Index margin = 0;
  /// Why `auto` should not take the pair; empty if it should.
  std::string inaccuracy;
  bool usable = true;

  /// The window of texel rows from which a band of detector rows is made.
  Index texel_rows(Index rows) const;
  int first_texel_row(Index view, Range rows) const;
};

PairPlan pair_plan_for(const RayGeometry& geometry);

}  // namespace tomonest::strips
