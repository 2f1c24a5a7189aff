#include "reconstruction/estimation/motion/refinement.hpp"

#include <algorithm>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/estimation/motion/reference.hpp"
#include "reconstruction/estimation/motion/settling.hpp"

namespace tomonest::motion {
namespace {

/// Across the field, and in a turn.
constexpr double kFineSamples = 112;
constexpr Index kFineViews = 192;
/// In samples of the coarser views. What a step of this length leaves, one more at the finer pitch makes up.
constexpr double kRoughStep = 0.4;

/// In pixels, from one view of the fit to the next.
double longest_step(const JointFit& fit) {
  const std::vector<Index> views = fit.view_numbers();
  double longest = 0;
  for (std::size_t i = 1; i < views.size(); ++i)
    longest = std::max(longest, cv::norm(fit.departures().views[views[i]] - fit.departures().views[views[i - 1]]));
  return longest;
}

/// Those of `views` that are not among `known`, which start where the known view does that is nearest in time.
std::vector<Index> start_others(const std::vector<Index>& views, std::vector<Index> known, Departures& departures) {
  std::ranges::sort(known);
  std::vector<Index> others;
  for (const Index view : views) {
    const auto after = std::ranges::lower_bound(known, view);
    if (after != known.end() && *after == view) continue;
    const bool is_before = after == known.end() || (after != known.begin() && view - after[-1] < *after - view);
    departures.views[view] = departures.views[is_before ? after[-1] : *after];
    others.push_back(view);
  }
  return others;
}

}  // namespace

Refined refine(const BinnedScan& scan, JointFit coarse, Freedoms free) {
  const Setup& setup = scan.setup();
  const bool moves = (free & kOfViews).any();
  Departures departures = coarse.departures();
  const Reference rough(coarse, free, near_rest(scan, coarse));
  const bool leaps = longest_step(coarse) > rough.scene().pitch()[0];
  const auto place_roughly = [&](const BinnedView& view) {
    const BinnedView small = coarsened(view, rough.scene().pitch());
    if (leaps) rough.find(small, departures);
    rough.fit(small, departures, kRoughStep);
  };

  const std::vector<Index> numbers = scan.some_views(kFineViews);
  const Pitch pitch = scan.pitch_for(kFineSamples, std::ssize(numbers));
  const auto views = std::make_shared<std::vector<BinnedView>>(scan.read(numbers, pitch));
  const std::vector<Index> added = start_others(numbers, JointFit(std::move(coarse)).view_numbers(), departures);
  parallel_for(moves ? std::ssize(numbers) : 0, [&](Index i) {
    if (std::ranges::count(added, numbers[i]) > 0) place_roughly((*views)[i]);
  });
  JointFit fit(setup, scan.field(), views, departures, scan.observer(), &rough.scene());
  settle(scan, fit, free, 2);
  departures = fit.departures();
  Departures errors = setup.at_rest();
  if (!moves) return {departures, errors, fit.scene()};

  const Reference fine(fit, free, near_rest(scan, fit));
  for (std::size_t i = 0; i < numbers.size(); ++i)
    errors.views[numbers[i]] = fine.errors_of(numbers[i], fit.reprojections()[i], departures);
  const std::vector<Index> rest = start_others(scan.some_views(kMaxViews), numbers, departures);
  parallel_for(std::ssize(rest), [&](Index i) {
    const BinnedView view = scan.read(rest[i], pitch);
    place_roughly(view);
    errors.views[rest[i]] = fine.fit(view, departures);
  });
  return {departures, errors, fit.scene()};
}

}  // namespace tomonest::motion
