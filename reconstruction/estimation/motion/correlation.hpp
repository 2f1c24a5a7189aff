#pragma once

#include "reconstruction/estimation/motion/binned_view.hpp"
#include "reconstruction/estimation/motion/departures.hpp"

// For shifts that are too long to be found from slopes.
namespace tomonest::motion {

/// Where one picture is most like another.
struct Match {
  /// In samples, by how many columns and rows the details of the second lie beyond those of the first.
  cv::Point2d shift;
  /// Their correlation there, and with no shift.
  double best = 0;
  double unshifted = 0;
};

/// Both have a row for each column. Unless it `may_rise`, only the columns are tried.
Match match(const cv::Mat1f& from, const cv::Mat1f& to, bool may_rise);

/// Whether most views are like their neighbours, far beyond chance, but only once they are shifted.
bool views_leap(const std::vector<BinnedView>& views, bool may_rise);

/// Shifts each view so that it follows on from the one before. That tracks some point of the sample, so the way of that
/// point is in the result too.
Departures follow_neighbours(const Setup& setup, const std::vector<BinnedView>& views, bool may_rise);

}  // namespace tomonest::motion
