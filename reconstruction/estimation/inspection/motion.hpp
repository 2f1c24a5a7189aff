#pragma once

#include <opencv2/core.hpp>
#include <span>

#include "reconstruction/estimation/inspection/evidence.hpp"

namespace tomonest {

/// The thumbnails, made fit to be compared: noise is alike in all cells, and a view's brightness does not count.
class Motion {
 public:
  /// It takes the thumbnails' values for its own.
  explicit Motion(Evidence& evidence);

  /// Bands x cells.
  cv::Mat1f picture(Index view) const {
    return {bands_, pictures_.cols / bands_, const_cast<float*>(pictures_[static_cast<int>(view)])};
  }
  /// The mean of some views' pictures.
  cv::Mat1f mean_of(std::span<const Index> views) const;
  /// The mean of the sound views' pictures.
  const cv::Mat1f& mean() const { return mean_; }

  /// The mean squared difference of two whole pictures.
  static double distance(const cv::Mat1f& a, const cv::Mat1f& b);
  /// The part of that which a stripe or a thin wire could have made.
  static double distance_in_few_columns(const cv::Mat1f& a, const cv::Mat1f& b);
  double distance(Index a, Index b) const { return distance(picture(a), picture(b)); }
  /// The same for `a` and the mirror image of `b`, about the column and within the cell that suit them best.
  static double distance_to_mirror(const cv::Mat1f& a, const cv::Mat1f& b);

  /// What turning adds to the distance of two views that are far apart.
  double travel() const { return travel_; }
  /// Most of that is a small shift of the whole picture, as for a rod that is nearly centred. It rests for long at each
  /// end of its way.
  bool only_sways() const { return only_sways_; }
  /// A distance too small to matter, even in data without noise.
  double negligible() const { return negligible_; }
  /// The least standard deviation that noise gives a distance, as a share of it.
  double chance() const { return std::sqrt(2.0 / pictures_.cols); }

 private:
  std::vector<float> values_;
  int bands_;
  cv::Mat1f pictures_;
  cv::Mat1f mean_;
  double travel_ = 0;
  bool only_sways_ = false;
  double negligible_ = 0;
};

}  // namespace tomonest
