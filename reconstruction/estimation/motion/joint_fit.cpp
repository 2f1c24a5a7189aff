#include "reconstruction/estimation/motion/joint_fit.hpp"

#include <algorithm>
#include <numeric>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/core/tiling.hpp"

namespace tomonest::motion {
namespace {

/// Enough for a volume whose reprojections have the views' slopes.
constexpr int kFirstPasses = 4;
/// In samples. Slopes say nothing of a longer step.
constexpr double kLongestStep = 2;

using Voxels = UprightPair::Voxels;

/// The sum of term(i) over the voxels, in an order that does not depend on the threads.
template <class Term>
double sum_over(const Voxels& voxels, const Term& term) {
  constexpr Index kParts = 32;
  std::array<double, kParts> sums{};
  parallel_for(kParts, [&](Index part) {
    const Range range = share_of({0, std::ssize(voxels)}, part, kParts);
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Index i = range.begin; i < range.end; ++i) sum += term(i);
    sums[part] = sum;
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

}  // namespace

JointFit::JointFit(const Setup& setup, const Field& field, SharedViews views, Departures start,
                   const Observer& observer, const Scene* coarser)
    : views_(std::move(views)),
      setup_(&setup),
      observer_(&observer),
      departures_(std::move(start)),
      scene_(setup, field, *views_, departures_),
      reprojections_(views_->size()) {
  if (coarser != nullptr) scene_.start_from(*coarser);
  compare();
  find_scales();
  solve(nullptr, coarser != nullptr ? kFirstPasses / 2 : kFirstPasses);
  compare();
}

void JointFit::find_scales() {
  // Of the greatest weight.
  constexpr float kLeastWeight = 0.03F;
  std::vector<UprightRays> rays;
  std::vector<cv::Mat1f> weights;
  for (const Reprojection& view : reprojections_) {
    rays.push_back(view.rays);
    weights.emplace_back(view.comparison.mask.mul(view.comparison.mask));
  }
  std::vector<Voxels> scratch;
  scene_.pair().backproject(rays, weights, scales_, scratch);
  const float most = std::ranges::max(scales_);
  for (float& scale : scales_) scale = most > 0 ? 1 / (scale / most + kLeastWeight) : 0;
}

void JointFit::compare() {
  parallel_for(std::ssize(*views_), [&](Index i) {
    const BinnedView& view = (*views_)[i];
    reprojections_[i] = scene_.compare(view, departures_.views[view.view], departures_.shared);
  });
}

std::vector<Index> JointFit::view_numbers() const {
  std::vector<Index> numbers;
  for (const BinnedView& view : *views_) numbers.push_back(view.view);
  return numbers;
}

void JointFit::move_to(Departures departures) {
  departures_ = std::move(departures);
  compare();
}

double JointFit::misfit() const {
  double sum = 0;
  for (const Reprojection& view : reprojections_) sum += Remainder(view, {}).misfit();
  return sum;
}

double JointFit::signal() const {
  double sum = 0;
  for (const Reprojection& view : reprojections_) sum += view.products.among_changes(kGain, kGain);
  return sum;
}

// With A the projection, Q the norm and J the departures' effects, this is CG on A' Q (A x - J fit(A x)) = A' Q (r - J
// fit(r)).
std::vector<Changes> JointFit::solve(const DepartureFit* fit, int passes) {
  const Index count = std::ssize(reprojections_);
  std::vector<UprightRays> rays;
  std::vector<cv::Mat1f> pictures(count);
  parallel_for(count, [&](Index i) { pictures[i] = reprojections_[i].residual.clone(); });
  std::vector<Changes> left;
  for (const Reprojection& view : reprojections_) {
    rays.push_back(view.rays);
    left.push_back(view.products.with_residual);
  }
  std::vector<Voxels> scratch;
  const auto spread_unfitted = [&](const std::vector<Changes>& products, bool believes, Voxels& into) {
    const std::vector<Changes> fitted =
        fit != nullptr ? fit->solve(products, believes).changes : std::vector<Changes>();
    parallel_for(count, [&](Index i) {
      if (fit != nullptr) reprojections_[i].comparison.subtract(fitted[i], pictures[i]);
      reprojections_[i].comparison.weigh(pictures[i]);
    });
    scene_.pair().backproject(rays, pictures, into, scratch);
  };

  Voxels descent;
  Voxels bend;
  spread_unfitted(left, true, descent);
  Voxels direction = scene_.pair().zeros();
  const auto turn_direction = [&](float kept) {
    sum_over(direction, [&](Index i) { return direction[i] = kept * direction[i] + scales_[i] * descent[i]; });
  };
  double squares = sum_over(descent, [&](Index i) { return scales_[i] * descent[i] * descent[i]; });
  turn_direction(0);
  std::vector<Changes> products(count);
  for (int pass = 0; pass < passes && squares > 0; ++pass) {
    observer_->check_stop();
    scene_.pair().project(direction, rays, pictures);
    parallel_for(fit != nullptr ? count : 0, [&](Index i) {
      cv::Mat1f weighted = pictures[i].clone();
      reprojections_[i].comparison.weigh(weighted);
      products[i] = reprojections_[i].comparison.products_with(weighted);
    });
    spread_unfitted(products, false, bend);
    const double curvature = sum_over(bend, [&](Index i) { return direction[i] * bend[i]; });
    if (!(curvature > 0)) break;
    const auto length = static_cast<float>(squares / curvature);
    for (Index i = 0; i < count; ++i) left[i] -= length * products[i];
    const double before = squares;
    squares = sum_over(descent, [&](Index i) {
      scene_.volume[i] += length * direction[i];
      descent[i] -= length * bend[i];
      return scales_[i] * descent[i] * descent[i];
    });
    turn_direction(static_cast<float>(squares / before));
  }
  return left;
}

double JointFit::improve(Freedoms free, const Prior& prior, int passes) {
  std::vector<Beliefs> beliefs;
  std::vector<Gauge> gauges;
  for (const BinnedView& view : *views_) {
    beliefs.push_back(prior.beliefs_of(view.view, departures_));
    if (prior.needs_gauge) gauges.push_back(setup_->gauge_of(view.view, free));
  }
  const DepartureFit fit(reprojections_, free, beliefs, chance_gain(reprojections_, free), gauges);
  const auto steps = fit.solve(solve(&fit, passes), true).steps;
  const double longest = kLongestStep * scene_.pitch()[0];
  double largest = 0;
  for (int freedom = 0; freedom < kFreedoms; ++freedom) {
    const std::size_t count = freedom < kViewFreedoms ? steps.size() : 1;
    double squares = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double step = std::isfinite(steps[i][freedom]) ? std::clamp(steps[i][freedom], -longest, longest) : 0;
      departures_.of(static_cast<Freedom>(freedom), (*views_)[i].view) += step;
      squares += step * step;
    }
    largest = std::max(largest, std::sqrt(squares / static_cast<double>(count)));
  }
  compare();
  return largest;
}

}  // namespace tomonest::motion
