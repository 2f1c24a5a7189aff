#include "reconstruction/methods/metal/levels.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>
#include <vector>

#include "reconstruction/core/series.hpp"

namespace tomonest {

float main_level(std::span<const float> voxels) {
  constexpr std::size_t kMostVoxels = 200'003;
  constexpr int kRounds = 8;
  const std::size_t count = std::min(voxels.size(), kMostVoxels);
  std::vector<float> sample(count);
  double sum = 0;
  double negative_squares = 0;
  double negatives = 1;
  for (std::size_t i = 0; i < count; ++i) {
    const float value = sample[i] = voxels[i * voxels.size() / count];
    sum += value;
    negative_squares += value < 0 ? value * value : 0;
    negatives += value < 0 ? 1 : 0;
  }
  // Noise and streaks go both ways, so the negative voxels tell how far the air reaches up.
  const auto air = static_cast<float>(2 * std::sqrt(negative_squares / negatives));
  float level = static_cast<float>(sum / static_cast<double>(count));
  for (int round = 0; round < kRounds; ++round) {
    std::vector<float> matter;
    std::ranges::copy_if(sample, std::back_inserter(matter),
                         [&](float value) { return value > std::max(level / 2, air); });
    const float next = quantile(std::move(matter), 0.5);
    if (std::exchange(level, next) == next) break;
  }
  return level;
}

}  // namespace tomonest
