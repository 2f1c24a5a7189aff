#include <fmt/format.h>

#include "reconstruction/inspection/detectors.hpp"
#include "reconstruction/inspection/motion.hpp"

namespace tomonest {
namespace {

/// Where a lone feature turns back, it rests for up to seven times as many views as just before and after.
constexpr double kLongestRest = 12;

/// Looks through the sound views, in the order in which they were taken, for those that stand still.
class Repeats {
 public:
  Repeats(const Evidence& evidence, const Motion& motion)
      : evidence_(evidence), motion_(motion), count_(std::ssize(evidence.sound)), steps_(count_ - 1) {
    parallel_for(count_ - 1, [&](Index i) { steps_[i] = distance(i, i + 1); });
    Series logarithms;
    for (const double step : steps_) {
      if (step > 0) logarithms.push_back(std::log(step));
    }
    usual_step_ = std::exp(median(logarithms));
    chance_ = std::clamp(scatter(logarithms), motion.chance(), std::max(motion.chance(), 1 / kSigmas));
    for (Index first = 0; first < count_ - 1; first = runs_.back().end) runs_.push_back({first, end_of_run(first)});
  }

  /// Each is the steps from a view to the last one that repeats it.
  std::vector<Range> stuck() const {
    std::vector<Range> found;
    for (Index i = 0; i < std::ssize(runs_); ++i) {
      const Range run = runs_[i];
      if (should_turn(run) && (stops_at_once(run) || outlasts_neighbours(i)) && only_noise_changes(run) &&
          holds_features(run))
        found.push_back(run);
    }
    return found;
  }

  /// Nothing moves, though the picture is so lopsided that a turn would have shown.
  bool never_turns() const {
    const double noise = median(steps_);
    const double least = kSigmas * chance_ * noise + motion_.negligible();
    // Without flats, the beam may be what is lopsided.
    if (motion_.travel() > least || (evidence_.counts() && evidence_.corrections.flat.empty())) return false;
    const cv::Mat1f& mean = motion_.mean();
    const double stripes = scatter(Series(mean.begin(), mean.end()));
    return evidence_.turning.upright && evidence_.turning.is_centred() && should_turn({0, count_ - 1}) &&
           only_noise_changes({0, count_ - 1}) &&
           Motion::distance_to_mirror(mean, mean) > kAbrupt * least + stripes * stripes;
  }

 private:
  double distance(Index a, Index b) const { return motion_.distance(evidence_.sound[a], evidence_.sound[b]); }
  Series steps_in(Range run) const { return {steps_.begin() + run.begin, steps_.begin() + run.end}; }

  /// The last view that differs from `first` by no more than neighbours do.
  Index end_of_run(Index first) const {
    double sum = steps_[first];
    Index last = first + 1;
    for (; last < count_ - 1; ++last) {
      const double noise = std::min(sum / static_cast<double>(last - first), steps_[last]);
      if (distance(first, last + 1) > (1 + kSigmas * chance_) * noise) break;
      sum += steps_[last];
    }
    return last;
  }

  /// Several frames may be taken at each angle.
  bool should_turn(Range run) const {
    const Series& angles = evidence_.turning.angles;
    const double start = angles[evidence_.sound[run.begin]];
    const double usual = std::abs(angles.back() - angles.front()) / static_cast<double>(angles.size());
    const auto departure = [&](Index i) {
      return std::abs(std::remainder(angles[evidence_.sound[i]] - start, 2 * kPi));
    };
    return percentile(series_of(run.shifted(1), departure), 1) > usual / 2;
  }

  bool stops_at_once(Range run) const {
    const double within = percentile(steps_in(run), 1);
    const bool has_before = run.begin > 0;
    const bool has_after = run.end < count_ - 1;
    Series beside;
    if (has_before) beside.push_back(steps_[run.begin - 1]);
    if (has_after) beside.push_back(steps_[run.end]);
    if (percentile(beside, 0) <= kAbrupt * within + motion_.negligible()) return false;
    // Rounded data that change slowly do so in fits, which are small ones.
    if (kAbrupt * percentile(beside, 0) < usual_step_) return false;
    // Where all features turn back at once, two steps may be as small as noise.
    if (run.size() > (within == 0 ? 1 : 2)) return true;
    // Two views on either side of a plane of symmetry are alike, and then so are the two beyond them.
    return within == 0 && (!has_before || !has_after || distance(run.begin - 1, run.end + 1) > motion_.negligible());
  }

  bool outlasts_neighbours(Index i) const {
    const auto usual = [&](Range some) {
      return median(series_of(some & Range{0, std::ssize(runs_)}, [&](Index j) { return runs_[j].size(); }));
    };
    const double beside = std::max(usual({i - 3, i}), usual({i + 1, i + 4}));
    return beside > 0 && static_cast<double>(runs_[i].size()) >= kLongestRest * beside;
  }

  /// What moves spans several cells, and so changes neighbours alike.
  bool only_noise_changes(Range run) const {
    const auto is_noise = [&](Index from, Index to) {
      cv::Mat1f change = motion_.picture(evidence_.sound[to]) - motion_.picture(evidence_.sound[from]);
      change -= cv::mean(change);
      return 2 * change.colRange(1, change.cols).dot(change.colRange(0, change.cols - 1)) <= change.dot(change);
    };
    return is_noise(run.begin, run.end) && is_noise((run.begin + run.end) / 2, run.end);
  }

  /// A sample's only feature may have left the field. Then the still picture is the background of all others.
  bool holds_features(Range run) const {
    std::vector<cv::Mat1f> others;
    for (const Index i : spread_views(count_ - run.size(), 15))
      others.push_back(motion_.picture(evidence_.sound[i <= run.begin ? i : i + run.size()]));
    const Range all{0, std::ssize(others)};
    cv::Mat1f background(others[0].size());
    for (int cell = 0; cell < static_cast<int>(background.total()); ++cell)
      background(cell) = static_cast<float>(median(series_of(all, [&](Index i) { return others[i](cell); })));
    // A step has the noise of two views, and the median of n views has pi / 2n of one's.
    const double noise = median(steps_in(run)) / 2 * (1 + kPi / 2 / static_cast<double>(all.size()));
    const double usual =
        median(series_of(all, [&](Index i) { return Motion::distance(others[i], background); })) - noise;
    const double own = Motion::distance(motion_.picture(evidence_.sound[run.end]), background) - noise;
    return usual > motion_.negligible() && kAbrupt * own > usual + kSigmas * chance_ * noise;
  }

  const Evidence& evidence_;
  const Motion& motion_;
  Index count_;
  /// From each view to the next.
  Series steps_;
  /// Of those that are not 0.
  double usual_step_ = 0;
  /// The standard deviation that noise gives a step, as a share of it.
  double chance_ = 0;
  /// They cover all steps.
  std::vector<Range> runs_;
};

}  // namespace

void find_repeats(Evidence& evidence, const Motion& motion, Findings& findings) {
  const Repeats repeats(evidence, motion);
  std::vector<Index> views;
  if (repeats.never_turns()) {
    views.assign(evidence.sound.begin() + 1, evidence.sound.end());
  } else {
    for (const Range run : repeats.stuck())
      views.insert(views.end(), evidence.sound.begin() + run.begin + 1, evidence.sound.begin() + run.end + 1);
  }
  if (views.empty()) return;
  findings.push_back(evidence.about(Fault::repeated_views, views,
                                    "the same picture as the view before, as when the stage is stuck or a frame is "
                                    "repeated. Leave such views out with projections.views.skip, or scan again"));
  evidence.set_aside(views);
}

}  // namespace tomonest
