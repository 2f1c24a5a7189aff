#include "reconstruction/estimation/motion/reference.hpp"

#include <algorithm>

#include "reconstruction/estimation/motion/correlation.hpp"

namespace tomonest::motion {

Reference::Reference(const JointFit& fit, Freedoms free, Prior prior)
    : scene_(fit.scene()),
      free_(free & kOfViews),
      prior_(std::move(prior)),
      chance_(chance_gain(fit.reprojections(), free)) {}

void Reference::find(const BinnedView& view, Departures& departures) const {
  Departures::Five& own = departures.views[view.view];
  const Reprojection here = scene_.compare(view, own, departures.shared);
  const Comparison& with = here.comparison;
  const cv::Point2d shift = match(with.model, with.model + here.residual.mul(with.mask), free_[kUp]).shift;
  if (cv::norm(shift) < 1) return;
  Departures::Five there = own;
  if (free_[kAcross]) there[kAcross] -= shift.x / here.effects[kAcross][kSideways];
  if (free_[kUp]) there[kUp] -= shift.y / here.effects[kUp][kUpward];
  if (Remainder(scene_.compare(view, there, departures.shared), free_).misfit() < Remainder(here, free_).misfit())
    own = there;
}

Departures::Five Reference::fit(const BinnedView& view, Departures& departures, double short_step) const {
  constexpr int kMostSteps = 6;
  Departures::Five& own = departures.views[view.view];
  for (int round = 1;; ++round) {
    const Reprojection here = scene_.compare(view, own, departures.shared);
    const Beliefs beliefs = prior_.beliefs_of(view.view, departures);
    const DepartureFit fit({&here, 1}, free_, {&beliefs, 1}, chance_);
    const Departures::Five step(fit.solve({&here.products.with_residual, 1}, true).steps[0].data());
    const double length = cv::norm(step) / scene_.pitch()[0];
    own += step / std::max(length, 1.0);
    if (length < short_step || round == kMostSteps) return errors_of(view.view, here, departures);
  }
}

Departures::Five Reference::errors_of(Index view, const Reprojection& compared, const Departures& departures) const {
  const Beliefs beliefs = prior_.beliefs_of(view, departures);
  Departures::Five errors;
  for (int freedom = 0; freedom < kViewFreedoms; ++freedom) {
    if (!free_[freedom]) continue;
    const double stiffness = Remainder(compared, Freedoms(free_).reset(freedom)).stiffness(compared.effects[freedom]);
    errors[freedom] = 1 / std::sqrt((stiffness > 0 ? stiffness / chance_ : 0) + std::pow(beliefs[freedom].spread, -2));
  }
  return errors;
}

}  // namespace tomonest::motion
