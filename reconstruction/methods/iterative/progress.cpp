#include "reconstruction/methods/iterative/progress.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tomonest {
namespace {

/// The first guess at how much less each pass changes than the one before.
constexpr double kUsualDecay = 0.7;
/// A restart makes the change rise for a few passes, which says little of the end.
constexpr double kSlowestDecay = 0.97;

}  // namespace

Progress::Progress(const SolverTraits& traits, std::optional<Index> passes, Index groups, const Observer& observer)
    : traits_(traits),
      passes_(passes),
      groups_(groups),
      observer_(observer),
      groups_expected_(groups * (1 + passes_left({}))) {}

Index Progress::passes_left(const std::vector<Iteration>& history) const {
  const Index left = passes_.value_or(traits_.most_passes) - std::ssize(history);
  if (passes_ || left <= 0) return left;
  const double change = history.empty() ? 1 : history.back().change;
  if (!history.empty() && history.back().settled) return 0;
  // The change decays about geometrically. The later half of the passes tells how fast.
  const Index span = std::ssize(history) / 2;
  const double decay =
      span == 0 ? kUsualDecay : std::pow(change / history.rbegin()[span].change, 1 / static_cast<double>(span));
  const double needed = std::log(traits_.settled / change) / std::log(std::min(decay, kSlowestDecay));
  return static_cast<Index>(std::clamp(std::ceil(needed), 1.0, static_cast<double>(left)));
}

void Progress::count_group() {
  observer_.check_stop();
  groups_expected_ = std::max(groups_expected_, ++groups_done_);
  observer_.progress(groups_done_, groups_expected_);
}

bool Progress::goes_on(const std::vector<Iteration>& history) {
  const Index left = passes_left(history);
  groups_expected_ = groups_done_ + left * groups_;
  if (left > 0 && observer_.on_status) {
    std::string status =
        fmt::format("pass {} of {}{}", history.size() + 1, passes_ ? "" : "about ", std::ssize(history) + left);
    if (!history.empty()) status += fmt::format(", residual {:.3g}%", 100 * history.back().residual);
    observer_.on_status(status);
  }
  return left > 0;
}

}  // namespace tomonest
