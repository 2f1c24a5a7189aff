
#include <opencv2/imgproc.hpp>

#include "reconstruction/estimation/inspection/detectors.hpp"
#include "reconstruction/estimation/inspection/motion.hpp"

namespace tomonest {
namespace {

/// Where a lone feature turns back, it rests for up to seven times as many views as just before and after.
constexpr double kLongestRest = 12;

/// The views that repeat the one before.
struct Rest {
  std::vector<Index> views;
  /// More has stopped than a thin wire or a foil, which can linger in one pixel and then leap to the next.
  bool is_sure = false;
};

/// Looks through the sound views, in the order in which they were taken, for those that stand still. A frame is the
/// mean of some neighbours, which has less noise and more motion than one view.
class Repeats {
 public:
  Repeats(const Evidence& evidence, const Motion& motion, Index views_in_frame)
      : evidence_(evidence),
        motion_(motion),
        joined_(views_in_frame),
        count_(std::ssize(evidence.sound) / joined_),
        frames_(count_),
        steps_(count_ - 1) {
    parallel_for(count_, [&](Index i) {
      const auto views = std::span(evidence.sound).subspan(i * joined_, joined_);
      frames_[i] = joined_ == 1 ? motion.picture(views[0]) : motion.mean_of(views);
    });
    parallel_for(count_ - 1, [&](Index i) { steps_[i] = distance(i, i + 1); });
    Series logarithms;
    for (const double step : steps_) {
      if (step > 0) logarithms.push_back(std::log(step));
    }
    usual_step_ = std::exp(median(logarithms));
    chance_ = std::clamp(scatter(logarithms), motion.chance(), std::max(motion.chance(), 1 / kSigmas));
    for (Index first = 0; first < count_ - 1; first = runs_.back().end) runs_.push_back({first, end_of_run(first)});
  }

  Rest stuck() const {
    Rest rest;
    std::vector<Index>& views = rest.views;
    // Pictures hold the roots of counts. With no noise, a faint sample may change them by no more than rounding does.
    const bool is_rounding = usual_step_ < std::pow(evidence_.calibration.one_count() / 2, 2) / 12;
    if (is_rounding || moves_in_fits() || motion_.only_sways()) return rest;
    for (Index i = 0; i < std::ssize(runs_); ++i) {
      const Range run = runs_[i];
      const bool rests = stops_at_once(run) || (evidence_.sees_whole_width() && outlasts_neighbours(i));
      if (!rests || !should_turn(run) || !only_noise_changes(run) || !holds_features(run)) continue;
      const auto first = evidence_.sound.begin();
      const bool to_the_end = run.end == count_ - 1;
      views.insert(views.end(), first + run.begin * joined_ + 1,
                   to_the_end ? evidence_.sound.end() : first + (run.end + 1) * joined_);
      rest.is_sure = rest.is_sure || !ends_in_few_columns(run);
    }
    return rest;
  }

  /// Nothing moves, though the picture is so lopsided that a turn would have shown.
  bool never_turns() const {
    const double least = kSigmas * chance_ * median(steps_) + motion_.negligible();
    // Without flats, the beam may be what is lopsided.
    if (motion_.travel() > least || (evidence_.counts() && evidence_.corrections.flat.empty())) return false;
    const cv::Mat1f& mean = motion_.mean();
    const double stripes = scatter(Series(mean.begin(), mean.end()));
    // A thin wall may fall on one cell at one side, and between two at the other.
    cv::Mat1f blurred;
    cv::blur(mean, blurred, {3, 1});
    const double walls = Motion::distance(mean, blurred) / kAbrupt;
    const Range all{0, count_ - 1};
    return evidence_.turning.upright && evidence_.turning.is_centred() && should_turn(all) && only_noise_changes(all) &&
           Motion::distance_to_mirror(mean, mean) > kAbrupt * least + stripes * stripes + walls;
  }

 private:
  double distance(Index a, Index b) const { return Motion::distance(frames_[a], frames_[b]); }
  Series steps_in(Range run) const { return {steps_.begin() + run.begin, steps_.begin() + run.end}; }
  double largest_step(Range run) const {
    return *std::max_element(steps_.begin() + run.begin, steps_.begin() + run.end);
  }

  /// The last frame that differs from `first` by no more than neighbours do.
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

  /// Rounded data without noise change in a few cells now and then, and rest in between.
  bool moves_in_fits() const {
    const auto rests = runs_where(count_ - 1, [&](Index i) { return steps_[i] == 0; });
    if (static_cast<double>(rests.size()) < kAbrupt) return false;
    const Index step = rests[0].end;
    // Noise changes every cell, and so does the scaling, but that changes all by about the same.
    const cv::Mat1f change = frames_[step + 1] - frames_[step];
    return kAbrupt * spread(Series(change.begin(), change.end())) < std::sqrt(steps_[step]);
  }

  /// Several views may be taken at each angle.
  bool should_turn(Range run) const {
    const Series& angles = evidence_.turning.angles;
    const auto angle_of = [&](Index frame) { return angles[evidence_.sound[frame * joined_]]; };
    const double usual = std::abs(angles.back() - angles.front()) / static_cast<double>(count_);
    const auto departure = [&](Index i) {
      return std::abs(std::remainder(angle_of(i) - angle_of(run.begin), 2 * kPi));
    };
    return quantile(series_of(run.shifted(1), departure), 1) > usual / 2;
  }

  bool stops_at_once(Range run) const {
    const double within = largest_step(run);
    // A frame of several views may hold the stop itself, and then the full step is the next one.
    const Index reach = joined_ > 1 ? 2 : 1;
    Series beside;
    for (const Range side : {Range{run.begin - reach, run.begin}, Range{run.end, run.end + reach}}) {
      const Range steps = side & Range{0, count_ - 1};
      if (!steps.empty()) beside.push_back(largest_step(steps));
    }
    const double least = quantile(beside, 0);
    if (least <= kAbrupt * within + motion_.negligible() || kAbrupt * least < usual_step_) return false;
    // Where all features turn back at once, a few steps may be as small as noise.
    if (run.size() > (within == 0 ? 1 : 1 + reach)) return true;
    // Two views on either side of a plane of symmetry are alike, and then so are the two beyond them.
    return within == 0 && (beside.size() < 2 || distance(run.begin - 1, run.end + 1) > motion_.negligible());
  }

  bool ends_in_few_columns(Range run) const {
    const double within = median(steps_in(run));
    return std::ranges::all_of(std::array{run.begin - 1, run.end}, [&](Index step) {
      if (!Range{0, count_ - 1}.contains(step)) return true;
      const double change = steps_[step] - within;
      return change > within && 3 * Motion::distance_in_few_columns(frames_[step], frames_[step + 1]) > 2 * change;
    });
  }

  bool outlasts_neighbours(Index i) const {
    if (static_cast<double>(runs_[i].size()) < kLongestRest) return false;
    const auto usual = [&](Range some) {
      return median(series_of(some & Range{0, std::ssize(runs_)}, [&](Index j) { return runs_[j].size(); }));
    };
    const double beside = std::max(usual({i - 3, i}), usual({i + 1, i + 4}));
    return beside > 0 && static_cast<double>(runs_[i].size()) >= kLongestRest * beside;
  }

  /// What moves spans several cells, and so changes neighbours alike.
  bool only_noise_changes(Range run) const {
    const auto is_noise = [&](Index from, Index to) {
      cv::Mat1f change = frames_[to] - frames_[from];
      change -= cv::mean(change);
      return 2 * change.colRange(1, change.cols).dot(change.colRange(0, change.cols - 1)) <= change.dot(change);
    };
    return is_noise(run.begin, run.end) && is_noise((run.begin + run.end) / 2, run.end);
  }

  /// A sample's only feature may have left the field. Then the still picture is the background of all others.
  bool holds_features(Range run) const {
    std::vector<cv::Mat1f> others;
    for (const Index i : spread_views(count_ - run.size(), 15))
      others.push_back(frames_[i <= run.begin ? i : i + run.size()]);
    const Range all{0, std::ssize(others)};
    cv::Mat1f background(others[0].size());
    for (int cell = 0; cell < static_cast<int>(background.total()); ++cell)
      background(cell) = static_cast<float>(median(series_of(all, [&](Index i) { return others[i](cell); })));
    // A step has the noise of two frames, and the median of n frames has pi / 2n of one's.
    const double noise = median(steps_in(run)) / 2 * (1 + kPi / 2 / static_cast<double>(all.size()));
    const double usual =
        median(series_of(all, [&](Index i) { return Motion::distance(others[i], background); })) - noise;
    const double own = Motion::distance(frames_[run.end], background) - noise;
    return usual > motion_.negligible() && kAbrupt * own > usual + kSigmas * chance_ * noise;
  }

  const Evidence& evidence_;
  const Motion& motion_;
  Index joined_;
  Index count_;
  std::vector<cv::Mat1f> frames_;
  /// From each frame to the next.
  Series steps_;
  /// Of those that are not 0.
  double usual_step_ = 0;
  /// The standard deviation that noise gives a step, as a share of it.
  double chance_ = 0;
  /// Each is the steps from a frame to the last one that is like it. They cover all steps.
  std::vector<Range> runs_;
};

}  // namespace

void find_repeats(Evidence& evidence, const Motion& motion, Findings& findings) {
  const Repeats singly(evidence, motion, 1);
  Rest rest = singly.never_turns() ? Rest{{evidence.sound.begin() + 1, evidence.sound.end()}, true} : singly.stuck();
  const std::vector<Index>& views = rest.views;
  // Frames of a 48th and of a 24th of the scan leave enough of them to show a trend.
  for (const Index frames : {4 * kFewestViews, 2 * kFewestViews}) {
    const Index joined = std::ssize(evidence.sound) / frames;
    // In such long frames, a feature that leaves the field seems to stop at once.
    if (views.empty() && joined > 1 && evidence.sees_whole_width()) rest = Repeats(evidence, motion, joined).stuck();
  }
  if (views.empty()) return;
  findings.push_back(
      evidence.about_needless(Fault::repeated_views, views,
                              "the same picture as the view before, as when the stage is stuck or a frame is repeated",
                              "Leave such views out with projections.views.skip, or scan again", kFewViewsShare));
  findings.back().spoils = rest.is_sure;
  if (!rest.is_sure) findings.back().cure.reset();
  evidence.set_aside(views);
}

}  // namespace tomonest
