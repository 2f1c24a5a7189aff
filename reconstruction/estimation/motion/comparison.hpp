#pragma once

#include <opencv2/core.hpp>

namespace tomonest::motion {

/// The small changes of a picture: eight that bend its plane, two that move near and far things apart, four of its
/// values and three of its sharpness. Places are counted from the picture's middle, in half widths.
enum Change : int {
  kSideways,
  kWider,
  kSheared,
  kUpward,
  kSloped,
  kTaller,
  kKeystoneAcross,
  kKeystoneUp,
  kDepthAcross,
  kDepthUp,
  kGain,
  kOffset,
  kSquare,
  kCube,
  kBlurAcross,
  kBlurUp,
  kBlurByDepth,
  kChanges
};

/// An amount of each Change, or a product with each.
using Changes = cv::Vec<double, kChanges>;

/// All that a fit needs to know of one view: the products of its residual and of the changes with one another.
struct Products {
  cv::Matx<double, kChanges, kChanges> among_changes;
  Changes with_residual;
  double of_residual = 0;
};

/// Weighs differences from one view's reprojection. Their norm is that of the ramp filter, so a back-projection of
/// weighted differences nearly inverts the projection. Pictures have a row for each column.
struct Comparison {
  /// From 0 where the view has no data, to 1.
  cv::Mat1f mask;
  cv::Mat1f model;
  /// The projection of the volume times its depth.
  cv::Mat1f depths;

  Products products(const cv::Mat1f& residual) const;
  /// Applies the norm's matrix.
  void weigh(cv::Mat1f& picture) const;
  /// The product of each change with a picture.
  Changes products_with(const cv::Mat1f& picture) const;
  void subtract(const Changes& amounts, cv::Mat1f& picture) const;
};

}  // namespace tomonest::motion
