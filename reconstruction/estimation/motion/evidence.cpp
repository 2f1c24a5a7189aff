#include "reconstruction/estimation/motion/evidence.hpp"

#include <algorithm>

#include "reconstruction/core/parallel.hpp"

namespace tomonest::motion {
namespace {

/// Noise gives a strength of 1 for each departure of a view.
constexpr double kLeastStrength = 5;
/// In a faint scan, shifts that line up the views' noise reach about a third of this.
constexpr double kStrong = 20;
/// Beam hardening and scatter imitate departures that change smoothly from view to view. In simulated scans of boxes
/// and pins they left over 0.4 of the misfit, and reached half of this strength.
constexpr double kMostLeft = 0.3;
constexpr double kSureStrength = 70;

/// For the area that is compared, which a departure can change.
double misfit_by_area(const JointFit& fit) {
  double area = 0;
  for (const Reprojection& view : fit.reprojections()) area += view.comparison.mask.dot(view.comparison.mask);
  return fit.misfit() / area;
}

/// The variance of what is new in each view's value, with each view's square weighted. A median is not moved by the few
/// views in which a flat face flashes up.
double jitter_of(const Series& values, const Series& weights) {
  constexpr double kMedianSquare = 0.455;  // of a normal number
  return median(series_of(
             {1, std::ssize(values) - 1},
             [&](Index i) { return weights[i] * std::pow(values[i - 1] - 2 * values[i] + values[i + 1], 2); })) /
         6 / kMedianSquare;
}

double jitter_of(const Series& values) { return jitter_of(values, Series(values.size(), 1)); }

/// Where one edge is most of the picture, as in a half fan, the decoys gain nearly as much from jitter as the shift
/// does. Then the shift's share of the whole misfit still tells.
bool jitter_is_much_of_misfit(const JointFit& fit, Freedom shift) {
  constexpr double kShare = 0.1;
  const std::vector<Reprojection>& views = fit.reprojections();
  const Series scores = series_of({0, std::ssize(views)},
                                  [&](Index i) { return Remainder(views[i], {}).score(views[i].effects[shift]); });
  return jitter_of(scores) * static_cast<double>(views.size()) > kShare * fit.misfit();
}

}  // namespace

Freedoms hinted_by(const JointFit& fit) {
  // Over the gain of noise: for the mean of the views' own gains, and for the one gain of what they share.
  constexpr double kOwnHint = 4;
  constexpr double kSharedHint = 100;
  const std::vector<Reprojection>& views = fit.reprojections();
  std::array<double, kFreedoms> gains{};
  std::array<double, kFreedoms> pulls{};
  std::array<double, kFreedoms> stiffnesses{};
  for (const Reprojection& view : views) {
    const Remainder left(view, {});
    for (int i = 0; i < kFreedoms; ++i) {
      const double stiffness = std::max(left.stiffness(view.effects[i]), 0.0);
      gains[i] += std::pow(left.score(view.effects[i]), 2) / static_cast<double>(views.size());
      pulls[i] += left.score(view.effects[i]) * std::sqrt(stiffness);
      stiffnesses[i] += stiffness;
    }
  }
  const double noise = noise_gain(views, kShifts);
  Freedoms hinted;
  for (int i = 0; i < kFreedoms; ++i) {
    hinted[i] = kOfViews[i] ? gains[i] > kOwnHint * noise : pulls[i] * pulls[i] > kSharedHint * noise * stiffnesses[i];
  }
  for (const Freedom shift : {kAcross, kUp}) hinted[shift] = hinted[shift] || jitter_is_much_of_misfit(fit, shift);
  return hinted;
}

Gain::Gain(const JointFit& without, const JointFit& with, Freedoms free)
    : left(misfit_by_area(with) / misfit_by_area(without)),
      strength((1 / left - 1) * with.misfit() / chance_gain(with.reprojections(), free) /
               static_cast<double>(with.reprojections().size())) {}

bool Gain::is_clear() const { return strength > kLeastStrength; }
bool Gain::is_strong() const { return strength > kStrong || is_beyond_imitation(); }
bool Gain::is_beyond_imitation() const { return strength > kSureStrength || (is_clear() && left < kMostLeft); }

double gain_of_jitter(const JointFit& fit, Freedoms free, Freedom freedom, double least_size) {
  const std::vector<Index> views = fit.view_numbers();
  const Range all{0, std::ssize(views)};
  const Series values = series_of(all, [&](Index i) { return fit.departures().of(freedom, views[i]); });
  if (jitter_of(values) < least_size * least_size) return 0;
  const double in_one_view = jitter_of(values, series_of(all, [&](Index i) {
                                         const Reprojection& view = fit.reprojections()[i];
                                         return Remainder(view, {}).stiffness(view.effects[freedom]);
                                       }));
  return in_one_view > kLeastStrength * chance_gain(fit.reprojections(), free)
             ? in_one_view * static_cast<double>(views.size())
             : 0;
}

Series steps_of(const JointFit& fit, bool is_closed) {
  const std::vector<Reprojection>& views = fit.reprojections();
  Series steps(views.size() - (is_closed ? 0 : 1));
  parallel_for(std::ssize(steps), [&](Index i) {
    const Reprojection& next = views[(i + 1) % views.size()];
    const cv::Mat1f step = (next.residual - views[i].residual).mul(next.comparison.mask);
    cv::Mat1f weighted = step.clone();
    views[i].comparison.weigh(weighted);
    steps[i] = step.dot(weighted);
  });
  return steps;
}

bool ends_jumps(const Series& before, const Series& after) {
  constexpr double kMostShareLeft = 0.2;
  constexpr double kUsualSpread = 2;
  const double usual = median(after);
  return std::ranges::max(after) - usual <
         std::max(kMostShareLeft * (std::ranges::max(before) - usual), kUsualSpread * usual);
}

}  // namespace tomonest::motion
