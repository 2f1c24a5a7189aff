#include "reconstruction/core/statistics.hpp"

#include <algorithm>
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

double Statistics::correlation() const {
  if (identical()) return 1;
  const auto n = static_cast<double>(count);
  const auto spread = [&](const Moments& moments) { return moments.squares - moments.sum * moments.sum / n; };
  return std::clamp((products - values.sum * reference.sum / n) / std::sqrt(spread(values) * spread(reference)), -1.0,
                    1.0);
}

Statistics statistics(const float* values, const float* reference, Index count) {
  constexpr Index kPart = 1 << 16;
  std::vector<Statistics> parts(ceil_div(count, kPart));
  parallel_for(std::ssize(parts), [&](Index part) {
    Statistics found;
    for (Index i = part * kPart; i < std::min(count, (part + 1) * kPart); ++i) found.add(values[i], reference[i], i);
    parts[part] = found;
  });
  Statistics total;
  for (const Statistics& part : parts) total.merge(part);
  return total;
}

}  // namespace tomonest
