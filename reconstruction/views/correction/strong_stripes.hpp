#pragma once

#include <opencv2/core.hpp>

// Sinograms are as in fine_stripes.hpp.
namespace tomonest {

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

/// Marks what looks like a stripe, but has its mirror image across the `axis`: the wall of a tube, or a wire on the
/// axis.
cv::Mat1b centred_features(const cv::Mat1f& sinogram, const StripeScales& scales, double axis);

/// Takes away stripes with a sharp step on each side, in the periods that have them.
void remove_sharp_stripes(cv::Mat1f& sinogram, const StripeScales& scales, const cv::Mat1b& kept);

/// Takes away stripes of any shape that most periods have.
void remove_lasting_stripes(cv::Mat1f& sinogram, const StripeScales& scales, const cv::Mat1b& kept);

}  // namespace tomonest
