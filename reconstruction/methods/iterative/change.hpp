#pragma once

#include "reconstruction/methods/solvers/problem.hpp"

namespace tomonest {

/// The RMS of what has changed, over that of the volume: in single voxels, and in the means of 4 x 4 of a slice.
struct VolumeChange {
  double voxels = 0, means = 0;
};

/// Follows a sample of the wanted slices. Every process makes the same calls.
class ChangeMeter {
 public:
  /// `problem` must outlive it.
  explicit ChangeMeter(const Problem& problem);

  /// Since the last call, or since it was made.
  VolumeChange measure();

 private:
  const Problem& problem_;
  std::vector<float> before_;
};

}  // namespace tomonest
