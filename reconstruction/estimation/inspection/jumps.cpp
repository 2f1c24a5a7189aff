#include <fmt/format.h>

#include "reconstruction/estimation/inspection/detectors.hpp"
#include "reconstruction/estimation/inspection/motion.hpp"
#include "reconstruction/estimation/inspection/sums.hpp"

namespace tomonest {
namespace {

/// A step is compared with this many on each side.
constexpr Index kReach = 4;
/// Views farther apart than this have too little in common for a step to stand out.
constexpr double kWidestStep = radians(15);
/// A sample creeps in any long scan. Views at one angle differ if they are this share as far apart as unrelated ones.
constexpr double kShareOfTravel = 0.1;

/// The steps from view to view along some sequence of views.
class Steps {
 public:
  /// `usual` is the usual angle between neighbours.
  Steps(const Evidence& evidence, const Motion& motion, std::vector<Index> order, double usual)
      : motion_(motion),
        mends_stripes_(evidence.corrections.stripes),
        order_(std::move(order)),
        distances_(order_.size() - 1),
        shifts_(distances_.size()) {
    Series slopes(distances_.size());
    parallel_for(count(), [&](Index i) {
      distances_[i] = motion.distance(order_[i], order_[i + 1]);
      std::tie(shifts_[i], slopes[i]) = flow(motion.picture(order_[i]), motion.picture(order_[i + 1]));
    });
    const double slope = median(slopes);
    const bool shows = slope > kSigmas * spread(slopes) / std::sqrt(count());
    const Series& angles = evidence.turning.angles;
    const Thumbnails& thumbnails = evidence.thumbnails;
    for (Index i = 0; i < count(); ++i) {
      shifts_[i] = shows ? shifts_[i] / std::max(slopes[i], slope) : 0;
      const double gap = std::abs(std::remainder(angles[order_[i + 1]] - angles[order_[i]], 2 * kPi));
      even_.push_back(gap < 1.25 * usual);
    }
    distance_noise_ = std::max(wide_scatter(distances_), motion.chance() * median(distances_));
    shift_noise_ = wide_scatter(shifts_);
    // In cells: a pixel, or what one step moves a point halfway out in the field.
    least_shift_ =
        std::max(1 / static_cast<double>(thumbnails.cell_width), usual * static_cast<double>(thumbnails.cells) / 4);
  }

  Index count() const { return std::ssize(distances_); }
  double distance_noise() const { return distance_noise_; }

  /// Whether step `i` only changes a few columns, as a wire or a foil does that slips from one pixel to the next.
  bool is_local(Index i) const {
    return in_few_columns(i) > excess_of(distances_, i, distance_noise_) / 2 &&
           std::abs(excess_of(shifts_, i, shift_noise_)) <= least_shift_;
  }

  /// Whether step `i` changes the picture far more than its neighbours do, and by `least` or more, or shifts it.
  bool jumps(Index i, double least) const {
    if (!even_[i] || i == 0 || i + 1 == count()) return false;
    const double excess = excess_of(distances_, i, distance_noise_);
    if (mends_stripes_ && excess > least && in_few_columns(i) > excess / 2) return false;
    // A thin plate that passes edge-on flashes up and is gone. A jump lasts.
    const Index reach = std::min({Index{2}, i, count() - 1 - i});
    if (excess > least && 2 * motion_.distance(order_[i - reach], order_[i + 1 + reach]) > 2 * distances_[i] - excess)
      return true;
    return std::abs(excess_of(shifts_, i, shift_noise_)) > least_shift_;
  }

 private:
  double in_few_columns(Index i) const {
    return Motion::distance_in_few_columns(motion_.picture(order_[i]), motion_.picture(order_[i + 1]));
  }

  /// The sums whose ratio is the shift from `a` to `b`, in cells. Each factor of the second comes from its own view, so
  /// that noise adds nothing to it.
  static std::pair<double, double> flow(const cv::Mat1f& a, const cv::Mat1f& b) {
    double moved = 0;
    double slopes = 0;
    for (int band = 0; band < a.rows; ++band) {
      const float* from = a[band];
      const float* to = b[band];
      const auto slope = [](const float* cells, Index i) { return cells[i + 2] - cells[i]; };
      moved += sum_of(a.cols - 2, [&](Index i) { return (from[i + 1] - to[i + 1]) * (slope(from, i) + slope(to, i)); });
      slopes += sum_of(a.cols - 2, [&](Index i) { return slope(from, i) * slope(to, i); });
    }
    return {moved, slopes};
  }

  /// How far entry `i` lies from its neighbours, if it stands alone and above the noise. Otherwise 0.
  double excess_of(const Series& values, Index i, double noise) const {
    Series beside;
    for (Index j = std::max<Index>(i - kReach, 0); j < std::min(i + kReach + 1, count()); ++j) {
      if (j == i || !even_[j]) continue;
      if (std::abs(values[j] - values[i]) <= kSigmas * noise) return 0;
      beside.push_back(values[j]);
    }
    if (std::ssize(beside) < kReach) return 0;
    std::ranges::sort(beside);
    const double usual = beside[beside.size() / 2];
    const double widest = std::max(beside.back() - usual, usual - beside.front());
    const double excess = values[i] - usual;
    return std::abs(excess) > kAbrupt * widest + kSigmas * noise ? excess : 0;
  }

  const Motion& motion_;
  bool mends_stripes_;
  std::vector<Index> order_;
  Series distances_;
  Series shifts_;
  /// The step spans no gap in the angles.
  std::vector<bool> even_;
  double distance_noise_ = 0;
  double shift_noise_ = 0;
  double least_shift_ = 0;
};

/// The sound views by angle.
struct Sweep {
  std::vector<Index> order;
  /// From the first.
  Series angles;
  double step = 0;

  /// The place of the view nearest to `angle`, if one is within half a step.
  std::optional<Index> at(double angle) const {
    const auto found = std::lower_bound(angles.begin(), angles.end(), angle - 0.501 * step);
    if (found == angles.end() || *found > angle + 0.501 * step) return std::nullopt;
    return found - angles.begin();
  }
};

Finding not_closed(const Evidence& evidence, Index last, Index first) {
  return {
      .kind = Fault::not_closed,
      .views = evidence.numbers_of({first, last}),
      .message = fmt::format(
          "the last view, {}, does not meet view {}, though their angles say that it should. The scan was "
          "aborted, its arc is not the stated one, or the sample has crept. Check the count of views and angles_deg",
          evidence.source.number_of(last), evidence.source.number_of(first))};
}

/// In a parallel beam, the view half a turn on is the mirror image. What the detector itself adds to all views is not.
bool half_turn_closes(const Motion& motion, const Sweep& sweep, Index first) {
  const auto picture = [&](Index place) { return motion.picture(sweep.order[place]); };
  const Index last = std::ssize(sweep.order) - 1;
  const double step = std::max(Motion::distance(picture(last - 1), picture(last)),
                               Motion::distance(picture(first), picture(first + 1)));
  const double fixed = Motion::distance_to_mirror(motion.mean(), motion.mean());
  const double least = std::max(kShareOfTravel * motion.travel(), motion.negligible());
  const double mismatch = std::min(Motion::distance_to_mirror(picture(last), picture(first)),
                                   Motion::distance_to_mirror(picture(last - 1), picture(first + 1)));
  return mismatch <= 2 * step + kAbrupt * fixed + least;
}

void compare_turns(const Evidence& evidence, const Motion& motion, const Sweep& sweep, double noise,
                   Findings& findings) {
  const double least = kShareOfTravel * motion.travel() + kSigmas * noise + motion.negligible();
  Index pairs = 0;
  std::vector<Index> views;
  for (Index i = 1; i < std::ssize(sweep.order); ++i) {
    const std::optional<Index> twin =
        sweep.angles[i] > kPi ? sweep.at(std::remainder(sweep.angles[i] - kPi, 2 * kPi) + kPi) : std::nullopt;
    if (!twin || *twin == 0 || sweep.angles[i] - sweep.angles[*twin] < kPi) continue;
    ++pairs;
    const Index view = sweep.order[i];
    const double step = std::max(motion.distance(sweep.order[i - 1], view),
                                 motion.distance(sweep.order[*twin - 1], sweep.order[*twin]));
    if (motion.distance(sweep.order[*twin], view) - step > least) views.push_back(view);
  }
  if (views.size() < 2 || 4 * std::ssize(views) < pairs) return;
  findings.push_back(
      evidence.about(Fault::turns_differ, views,
                     "unlike the first turn's views at the same angles. The sample has moved or changed, "
                     "or the angles are wrong. Choose one turn with projections.views"));
}

}  // namespace

void find_jumps(const Evidence& evidence, const Motion& motion, Findings& findings) {
  const Series& angles = evidence.turning.angles;
  Sweep sweep{.order = evidence.turning.by_angle(evidence.sound)};
  const Index count = std::ssize(sweep.order);
  sweep.angles =
      series_of({0, count}, [&](Index i) { return std::abs(angles[sweep.order[i]] - angles[sweep.order[0]]); });
  sweep.step = quantile(series_of({1, count}, [&](Index i) { return sweep.angles[i] - sweep.angles[i - 1]; }), 0.75);
  if (!evidence.turning.rigid || !(sweep.step > 0 && sweep.step <= kWidestStep)) return;

  // If the first views follow on the last, they are gone through again.
  const double next = sweep.angles.back() + sweep.step;
  const bool several_turns = next > 2 * kPi + kFewestViews * sweep.step;
  const std::optional<Index> follower = several_turns ? std::nullopt : sweep.at(next - 2 * kPi);
  std::vector<Index> order = sweep.order;
  const Range again = Range{0, kReach + 1}.shifted(follower.value_or(count)) & Range{0, count};
  order.insert(order.end(), sweep.order.begin() + again.begin, sweep.order.begin() + again.end);
  const Steps steps(evidence, motion, order, sweep.step);

  std::vector<Index> views;
  bool spoils = false;
  const double least = std::max(kShareOfTravel * motion.travel(), motion.negligible());
  for (Index i = 0; i + 1 < count; ++i) {
    if (!steps.jumps(i, std::max(least / kAbrupt, motion.negligible()))) continue;
    views.push_back(std::max(order[i], order[i + 1]));
    spoils = spoils || !steps.is_local(i);
  }
  if (!views.empty()) {
    findings.push_back(
        evidence.about(Fault::jump, views,
                       "the picture jumps here, as when the sample moves or a stuck stage catches up. Scan again, "
                       "or use only the views on one side of the jump, with projections.views"));
    findings.back().spoils = spoils;
  }

  if (several_turns) return compare_turns(evidence, motion, sweep, steps.distance_noise(), findings);
  // After a jump, the ends cannot meet.
  if (!views.empty()) return;
  if (follower) {
    if (steps.jumps(count - 1, least)) findings.push_back(not_closed(evidence, order[count - 1], order[count]));
  } else if (const std::optional<Index> opposite = sweep.at(next - kPi); opposite && *opposite + 1 < count) {
    if (evidence.turning.mirrors && evidence.turning.is_centred() && !half_turn_closes(motion, sweep, *opposite))
      findings.push_back(not_closed(evidence, order[count - 1], order[*opposite]));
  }
}

}  // namespace tomonest
