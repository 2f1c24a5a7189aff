#pragma once

#include <opencv2/core.hpp>
#include <vector>

#include "reconstruction/views/prepared_scan.hpp"

namespace tomonest::beads {

/// The round shadows in some views.
struct Shadows {
  struct InView {
    Index view = 0;
    /// On the full detector.
    std::vector<cv::Point2d> centres;
  };

  std::vector<InView> views;
  /// The usual one, in pixels of the full detector.
  double radius = 0;
  /// Over all views: those that are round, and those that are not, as two beads that overlap.
  Index round = 0, merged = 0;
};

/// No bead is wider than `widest` pixels of the full detector.
Shadows find_shadows(const PreparedScan& scan, const std::vector<Index>& views, double widest,
                     const Observer& observer);

}  // namespace tomonest::beads
