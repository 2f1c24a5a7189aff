#include "reconstruction/core/voxel_range.hpp"

#include <opencv2/core.hpp>
#include <vector>

#include "reconstruction/core/parallel.hpp"

namespace tomonest {

VoxelRange range_of(const float* voxels, Index count) {
  std::vector<VoxelRange> parts(ceil_div(count, kMiB));
  parallel_for(std::ssize(parts), [&](Index i) {
    double low = 0;
    double high = 0;
    cv::minMaxIdx(cv::_InputArray(voxels + i * kMiB, static_cast<int>(std::min(kMiB, count - i * kMiB))), &low, &high);
    parts[i] = {.low = static_cast<float>(low), .high = static_cast<float>(high)};
  });
  VoxelRange all;
  for (const VoxelRange part : parts) all.merge(part);
  return all;
}

}  // namespace tomonest
