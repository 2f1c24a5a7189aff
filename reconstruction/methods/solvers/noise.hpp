#pragma once

#include <vector>

#include "reconstruction/core/index.hpp"

namespace tomonest {

struct RayNoise {
  /// Through the object: of a line integral times the root of its weight, as it would be without the detector's blur.
  double sigma = 0;
  double mean_weight = 1;
  /// The residual that the true volume would have: the RMS of all rays' noise over that of the rays. Both are weighted.
  double residual = 0;
};

/// From second differences along `rays`, which are whole rows of a detector of `columns` x `rows`. Each has a weight.
RayNoise noise_of(const std::vector<float>& rays, const std::vector<float>& weights, Index columns, Index rows);

/// The line integral from which a ray counts as through the object.
float least_through_object(const std::vector<float>& rays);

}  // namespace tomonest
