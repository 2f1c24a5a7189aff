#include <algorithm>

#include "reconstruction/core/series.hpp"
#include "reconstruction/estimation/motion/refinement.hpp"

namespace tomonest::motion {
namespace {

/// In views.
constexpr Index kWidestSmoothing = 128;

struct Smoothed {
  Series values;
  /// Stein's estimate of the squared errors, each over its view's variance. It is 1 with no smoothing.
  double risk = 1;
};

/// Each value comes from a line through those within `reach`, weighted by their nearness and their precision.
Smoothed local_lines(const Series& values, const Series& precisions, Index reach) {
  const Index count = std::ssize(values);
  Smoothed smoothed{.risk = -1};
  for (Index i = 0; i < count; ++i) {
    cv::Matx22d normal;
    cv::Vec2d right;
    for (Index j = std::max<Index>(i - reach, 0); j < std::min(i + reach + 1, count); ++j) {
      const cv::Vec2d terms(1, static_cast<double>(j - i) / static_cast<double>(reach + 1));
      const double weight = precisions[j] * (1 - terms[1] * terms[1]);
      normal += weight * terms * terms.t();
      right += weight * values[j] * terms;
    }
    const cv::Matx22d inverse = normal.inv();
    smoothed.values.push_back((inverse * right)[0]);
    smoothed.risk +=
        precisions[i] * (std::pow(smoothed.values[i] - values[i], 2) + 2 * inverse(0, 0)) / static_cast<double>(count);
  }
  return smoothed;
}

}  // namespace

void smooth_over_time(Freedom freedom, Refined& found) {
  const Range views{0, std::ssize(found.departures.views)};
  const Series values = series_of(views, [&](Index view) { return found.departures.of(freedom, view); });
  const Series precisions = series_of(views, [&](Index view) { return std::pow(found.errors.of(freedom, view), -2); });
  Smoothed best{values};
  for (Index reach = 1; reach <= std::min(kWidestSmoothing, views.size() / 4); reach *= 2) {
    if (Smoothed tried = local_lines(values, precisions, reach); tried.risk < best.risk) best = std::move(tried);
  }
  for (Index view = 0; view < views.end; ++view) found.departures.of(freedom, view) = best.values[view];
}

}  // namespace tomonest::motion
