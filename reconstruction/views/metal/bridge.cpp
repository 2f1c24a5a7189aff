#include "reconstruction/views/metal/bridge.hpp"

#include <algorithm>

namespace tomonest {

PriorViews::PriorViews(std::shared_ptr<const PriorVolume> prior, const Scan& detector)
    : prior_(std::move(prior)), rays_(pixel_rays(detector, prior_->grid)), columns_(detector.columns) {
  const auto [width, depth, height] = prior_->grid.size;
  std::vector<std::int16_t> from_above(width * depth);
  for (auto slice = prior_->voxels.begin(); slice != prior_->voxels.end(); slice += width * depth)
    std::transform(from_above.begin(), from_above.end(), slice, from_above.begin(), std::bit_or{});
  for (Index i = 0; i < width * depth; ++i) {
    if (from_above[i] == 0) continue;
    const std::array place{static_cast<int>(i % width), static_cast<int>(i / width)};
    for (int axis = 0; axis < 2; ++axis) {
      first_[axis] = std::min(first_[axis], place[axis]);
      last_[axis] = std::max(last_[axis], place[axis]);
    }
  }
}

}  // namespace tomonest
