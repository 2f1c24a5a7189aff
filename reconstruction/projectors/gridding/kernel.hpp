#pragma once

#include <array>
#include <vector>

#include "reconstruction/core/index.hpp"

namespace tomonest::gridding {

/// The cells along one axis that a sample of the spectrum is spread over.
inline constexpr int kWidth = 6;

/// One axis of the grid of frequencies, and the bell that spreads a sample along it. The bell is Barnett, Magland and
/// af Klinteberg's exponential of a semicircle.
class Axis {
 public:
  /// For an image of this many voxels.
  explicit Axis(Index voxels);

  /// The count of cells for that. It is even.
  static Index cells_for(Index voxels);

  Index voxels() const { return std::ssize(gains_); }
  Index cells() const { return cells_; }

  /// For a sample that lies `past` a cell, in [0, 1]: the weights of the cells from kWidth / 2 - 1 before that one on.
  std::array<float, 8> weights(float past) const {
    const float place = past * kPhases;
    const auto phase = static_cast<int>(place);
    const Entry& entry = table_[phase];
    std::array<float, 8> found{};
    for (int i = 0; i < 8; ++i) found[i] = entry.weights[i] + (place - static_cast<float>(phase)) * entry.changes[i];
    return found;
  }

  /// Where a voxel lies in the grid's transform. The image's middle voxel is the origin.
  Index place_of(Index voxel) const { return voxel - voxels() / 2 + (voxel < voxels() / 2 ? cells_ : 0); }
  /// What undoes the bell's shading of that voxel.
  float gain(Index voxel) const { return gains_[voxel]; }

 private:
  static constexpr int kPhases = 256;

  /// A line of the cache, with the change to the next phase.
  struct alignas(64) Entry {
    std::array<float, 8> weights{}, changes{};
  };

  Index cells_;
  std::vector<Entry> table_;
  std::vector<float> gains_;
};

}  // namespace tomonest::gridding
