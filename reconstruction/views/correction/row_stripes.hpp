#pragma once

#include <opencv2/core.hpp>

// The search for one row's stripes, and its steps. A sinogram here has one row for each period of a scan: the mean line
// integrals of one detector row.
namespace tomonest {

// These three take all columns of a table at once, with sorting networks, whose loops vectorise.
/// The median of each entry and `reach` on each side, in its row or in its column. The table is mirrored at its edges.
cv::Mat1f median_along_rows(const cv::Mat1f& table, int reach);
cv::Mat1f median_down_columns(const cv::Mat1f& table, int reach);

/// One row: the mean of each column's middle half.
cv::Mat1f middle_mean(const cv::Mat1f& table);

/// From each column to the next.
cv::Mat1f steps_of(const cv::Mat1f& table);

/// One row, up to a constant: what a sinogram has in most of its periods. It is the sum of the steps' middle means, so
/// a feature that passes through a column adds little.
cv::Mat1f lasting_profile(const cv::Mat1f& sinogram);

/// The standard deviation of numbers around zero, from their median size.
float robust_size(std::vector<float> values);

/// One row: the weak stripes that all pixels have. `edges` marks the columns where the sample itself stands still, and
/// no difference under `least` counts as one.
cv::Mat1f fine_stripes(const cv::Mat1f& sinogram, cv::Mat1b edges, double axis, float least);

/// What a sinogram's stripes are measured against.
struct StripeScales {
  /// The noise of one entry, and the size of the stripes that all pixels have.
  float noise = 0;
  float fine = 0;
  /// The most columns in one stripe.
  int widest = 0;

  /// A step from column to column that is larger is no accident.
  float least_step() const;
};

/// From each column to the next: by how much the step stands out from those beside it.
cv::Mat1f jumps_of(const cv::Mat1f& sinogram);

/// Marks what looks like a stripe, but has its mirror image across the `axis`: the wall of a tube, or a wire on the
/// axis.
cv::Mat1b centred_features(const cv::Mat1f& sinogram, const StripeScales& scales, double axis);
/// For each column: the periods for which something stays in it that then slides on into those beside it. That is a
/// wire or a wall that turns close about the axis, or an edge where it turns back.
cv::Mat1b lingering_periods(const cv::Mat1f& sinogram, const StripeScales& scales);

/// Takes away stripes with a sharp step on each side, in the periods that have them.
void remove_sharp_stripes(cv::Mat1f& sinogram, const StripeScales& scales, const cv::Mat1b& kept);

/// Takes away stripes of any shape that most periods have. Where a feature lingers for long, all must.
void remove_lasting_stripes(cv::Mat1f& sinogram, const StripeScales& scales, const cv::Mat1b& kept,
                            const cv::Mat1b& lingering);

/// The stripes of one detector row. A pixel's line integral p is too large by `slopes * p + offsets`.
struct RowStripes {
  /// One row for each period. NaN where a pixel is of no use.
  cv::Mat1f offsets;
  cv::Mat1f slopes;
};

/// `sinogram` has the row's mean line integrals in each period, and `unrest` each pixel's mean change from one view to
/// the next. The axis crosses the row at column `axis`. See docs/mathematics.md.
RowStripes find_row_stripes(const cv::Mat1f& sinogram, const cv::Mat1f& unrest, double axis);

}  // namespace tomonest
