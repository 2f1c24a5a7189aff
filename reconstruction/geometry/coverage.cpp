#include "reconstruction/geometry/coverage.hpp"

#include <algorithm>
#include <limits>

#include "reconstruction/geometry/vec3.hpp"

namespace tomonest {
namespace {

struct Stop {
  double angle = 0;
  std::vector<std::size_t> views;
};

/// The distinct angles, in order around the circle.
std::vector<Stop> stops_of(const std::vector<double>& angles, double period) {
  constexpr double kSame = 1e-6;
  std::vector<std::pair<double, std::size_t>> sorted;
  for (std::size_t i = 0; i < angles.size(); ++i) sorted.emplace_back(wrap(angles[i] + kSame, period) - kSame, i);
  std::sort(sorted.begin(), sorted.end());
  std::vector<Stop> stops;
  for (const auto& [angle, view] : sorted) {
    if (stops.empty() || angle - stops.back().angle > kSame) stops.push_back({angle, {}});
    stops.back().views.push_back(view);
  }
  return stops;
}

/// A hole is one of a few gaps that stand far above all others. Sparse or uneven steps have none.
double least_hole(std::vector<double> gaps) {
  constexpr std::size_t kMostHoles = 4;
  std::sort(gaps.rbegin(), gaps.rend());
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t i = 0; i < kMostHoles && 2 * i + 1 < gaps.size(); ++i) {
    if (gaps[i] > radians(5.01) && gaps[i] > 2.51 * gaps[i + 1]) least = gaps[i];
  }
  return least;
}

}  // namespace

Coverage cover(const std::vector<double>& angles, double period) {
  const std::vector<Stop> stops = stops_of(angles, period);
  const std::size_t count = stops.size();
  std::vector<double> gaps(count);  // each follows its stop
  for (std::size_t i = 0; i < count; ++i) {
    gaps[i] = (i + 1 < count ? stops[i + 1].angle : stops[0].angle + period) - stops[i].angle;
  }
  const double hole = least_hole(gaps);

  // An end view borrows the step on its inner side. The mean of several is safe against a near repeat.
  const auto inner_step = [&](std::size_t gap, std::size_t stride) {
    double sum = 0;
    int taken = 0;
    for (; taken < 4 && gaps[gap % count] < hole; ++taken, gap += stride) sum += gaps[gap % count];
    return taken > 0 ? sum / taken : *std::min_element(gaps.begin(), gaps.end());
  };

  Coverage coverage{std::vector<double>(angles.size()), {}, 0};
  const auto first = static_cast<std::size_t>(std::max_element(gaps.begin(), gaps.end()) - gaps.begin()) + 1;
  for (std::size_t step = 0; step < count; ++step) {
    const std::size_t i = (first + step) % count;
    const std::size_t previous = (i + count - 1) % count;
    const bool opens = gaps[previous] >= hole;
    const double before = opens ? inner_step(i, 1) : gaps[previous];
    const double after = gaps[i] >= hole ? inner_step(previous, count - 1) : gaps[i];
    const double share = (before + after) / 2;
    if (opens) coverage.arcs.push_back({stops[i].angle - before / 2, 0});
    if (!coverage.arcs.empty()) coverage.arcs.back().length += share;
    for (const std::size_t view : stops[i].views) {
      coverage.shares[view] = share / static_cast<double>(stops[i].views.size());
    }
    coverage.total += share;
  }
  return coverage;
}

double missing_directions(const Coverage& coverage, double fan) {
  const auto covered = [&](double angle) {
    return std::any_of(coverage.arcs.begin(), coverage.arcs.end(),
                       [&](const Arc& arc) { return wrap(angle - arc.start, 2 * kPi) <= arc.length; });
  };
  constexpr int kSteps = 3600;
  int missing = 0;
  for (int i = 0; i < kSteps; ++i) {
    const double angle = 2 * kPi * i / kSteps;
    missing += covered(angle) || covered(angle + kPi - 2 * fan) ? 0 : 1;
  }
  return 2 * kPi * missing / kSteps;
}

}  // namespace tomonest
