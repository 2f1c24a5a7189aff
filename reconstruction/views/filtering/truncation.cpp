#include "reconstruction/views/filtering/truncation.hpp"

#include <algorithm>
#include <cmath>

namespace tomonest {
namespace {

/// Below this share of the profile's top, an edge is taken for air with a wrong white level, and not for the object.
constexpr float kAirShare = 0.15F;
/// The cylinder's radius grows without bound as the share nears 1. This keeps it within 3.2 half widths.
constexpr float kLargestShare = 0.95F;
/// In half widths. A shorter tail would be a step again, which the ramp filter turns into a bright rim.
constexpr double kShortestTail = 1.0 / 16;

}  // namespace

std::vector<float> truncation_tail(float edge_share, double half_width, Truncation mode) {
  if (mode == Truncation::none || (mode == Truncation::automatic && edge_share < kAirShare)) return {};
  const double share = std::clamp(edge_share, 0.0F, kLargestShare);
  const double length = std::max(half_width * (1 / std::sqrt(1 - share * share) - 1), half_width * kShortestTail + 1);
  const double radius = half_width + length;
  std::vector<float> tail(static_cast<std::size_t>(length));
  for (std::size_t i = 0; i < tail.size(); ++i) {
    const double at = half_width + static_cast<double>(i + 1);
    tail[i] = static_cast<float>(
        std::sqrt(std::max(0.0, (radius * radius - at * at) / (radius * radius - half_width * half_width))));
  }
  return tail;
}

}  // namespace tomonest
