#pragma once

#include <cmath>
#include <limits>

#include "reconstruction/core/index.hpp"

namespace tomonest {

/// The least and the greatest of some values.
struct VoxelRange {
  float low = std::numeric_limits<float>::infinity();
  float high = -std::numeric_limits<float>::infinity();

  TOMONEST_HOST_DEVICE void add(float value) { merge({value, value}); }
  TOMONEST_HOST_DEVICE void merge(VoxelRange other) {
    low = other.low < low ? other.low : low;
    high = other.high > high ? other.high : high;
  }
};

/// On all threads.
VoxelRange range_of(const float* voxels, Index count);

/// Sums over one array, in float64.
struct Moments {
  double sum = 0;
  double squares = 0;
  VoxelRange range;

  TOMONEST_HOST_DEVICE void merge(const Moments& other) {
    sum += other.sum;
    squares += other.squares;
    range.merge(other.range);
  }
};

/// Figures of an array and of its difference from a reference. A voxel that is not finite in both is only counted.
struct Statistics {
  Index count = 0;
  Index not_finite = 0;
  Moments values, reference;
  double products = 0;
  double squared_difference = 0;
  double largest_difference = 0;
  /// The lowest index that has the largest difference.
  Index largest_at = std::numeric_limits<Index>::max();

  TOMONEST_HOST_DEVICE void add(float value, float expected, Index at) {
    const double a = value;
    const double b = expected;
    if (!((a - b) * 0 == 0)) {
      ++not_finite;
      return;
    }
    merge({1,
           0,
           {a, a * a, {value, value}},
           {b, b * b, {expected, expected}},
           a * b,
           (a - b) * (a - b),
           fabs(a - b),
           at});
  }

  TOMONEST_HOST_DEVICE void merge(const Statistics& other) {
    count += other.count;
    not_finite += other.not_finite;
    values.merge(other.values);
    reference.merge(other.reference);
    products += other.products;
    squared_difference += other.squared_difference;
    if (other.largest_difference > largest_difference ||
        (other.largest_difference == largest_difference && other.largest_at < largest_at)) {
      largest_difference = other.largest_difference;
      largest_at = other.largest_at;
    }
  }

  double mean() const { return values.sum / static_cast<double>(count); }
  double rmse() const { return std::sqrt(squared_difference / static_cast<double>(count)); }
  /// Over the reference's RMS.
  double relative_rmse() const {
    return squared_difference == 0 ? 0 : std::sqrt(squared_difference / reference.squares);
  }
  /// In dB, against the reference's range.
  double psnr() const { return 20 * std::log10((double{reference.range.high} - reference.range.low) / rmse()); }
  double correlation() const;
  bool identical() const { return not_finite == 0 && largest_difference == 0; }
};

/// On all threads, in an order that does not depend on them. `reference` may be `values`.
Statistics statistics(const float* values, const float* reference, Index count);

}  // namespace tomonest
