#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "reconstruction/core/encoding.hpp"
#include "reconstruction/core/statistics.hpp"

namespace tomonest::io {

/// Throws an InputError if `type` is an integer, and a voxel is NaN or infinite.
void require_finite(std::span<const float> voxels, PixelType type);

/// A volume's few least and few greatest voxels, from which an integer type's range follows. Many threads may call it.
class Extremes {
 public:
  /// For a volume of so many voxels, which is to be stored as `type`.
  Extremes(Index voxels, PixelType type);

  /// They are finite.
  void add(std::span<const float> voxels);
  /// From the least to the greatest. But if a few hot or cold voxels would leave all others hardly any greys, it spans
  /// only those others.
  VoxelRange range() const;

 private:
  std::size_t count_;
  double greys_;
  mutable std::mutex mutex_;
  /// Each starts with its most extreme.
  std::vector<float> least_, greatest_;
};

}  // namespace tomonest::io
