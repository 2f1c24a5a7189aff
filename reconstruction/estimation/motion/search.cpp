#include "reconstruction/estimation/motion/search.hpp"

#include <algorithm>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/estimation/motion/correlation.hpp"
#include "reconstruction/estimation/motion/evidence.hpp"
#include "reconstruction/estimation/motion/settling.hpp"

namespace tomonest::motion {
namespace {

// Samples across the field, and views in a turn.
constexpr double kGlanceSamples = 48;
constexpr Index kGlanceViews = 64;
constexpr double kSearchSamples = 64;
constexpr Index kSearchViews = 96;
constexpr Index kThoroughViews = 192;

/// In samples: a longer step needs coarser views to start from.
constexpr double kLongStep = 0.25;

/// A gain that so many more rounds would not give is no matter of convergence.
constexpr double kManyRounds = 3;

/// Of the misfit.
constexpr double kHardlyAny = 0.05;

constexpr Freedoms kSways = set_of({kTurn, kTip, kZoom});

class Search {
 public:
  Search(const BinnedScan& scan, const Question& question)
      : scan_(scan),
        question_(question),
        possible_(scan.possible() & question.sought),
        numbers_(scan.some_views(question.is_thorough ? kThoroughViews : kSearchViews)) {}

  std::optional<Proof> run() {
    if (question_.is_thorough) views_ = read(numbers_, kSearchSamples);
    suspicion_ = glance(views_ ? views_ : read(scan_.some_views(kGlanceViews), kGlanceSamples));
    if (!suspicion_.of_motion && !suspicion_.of_detector) return std::nullopt;
    if (!views_) views_ = read(numbers_, kSearchSamples);
    stated_.emplace(afresh(scan_.setup().at_rest()));
    std::optional<Proof> proof = suspicion_.of_motion ? find_motion() : std::nullopt;
    if (!proof && suspicion_.of_detector) proof = find_misplacement();
    if (!proof) return std::nullopt;
    review(scan_, *proof);
    if ((proof->proven & ~set_of({kParallax})).none()) return std::nullopt;
    proof->misfit_left = proof->fit.misfit() / stated_->misfit();
    proof->ends_jumps = ends_jumps(steps_of(*stated_, scan_.is_closed()), steps_of(proof->fit, scan_.is_closed()));
    return proof;
  }

 private:
  struct Suspicion {
    bool of_motion = false;
    bool of_detector = false;
    bool is_far_off = false;
    bool leaps = false;
  };

  SharedViews read(const std::vector<Index>& numbers, double samples) const {
    return std::make_shared<std::vector<BinnedView>>(
        scan_.read(numbers, scan_.pitch_for(samples, std::ssize(numbers))));
  }

  JointFit fit_of(SharedViews views, Departures start, const Scene* coarser = nullptr) const {
    return {scan_.setup(), scan_.field(), std::move(views), std::move(start), scan_.observer(), coarser};
  }

  /// One round for what is hinted at. For a sound scan, the search ends here.
  Suspicion glance(SharedViews views) const {
    JointFit fit = fit_of(std::move(views), scan_.setup().at_rest());
    if (leaps(fit)) return {.of_motion = true, .of_detector = true, .is_far_off = true, .leaps = true};
    const Freedoms hinted = hinted_by(fit) & possible_ & (kOfDetector | kShifts);
    if (hinted.none()) return {};
    settle(scan_, fit, hinted, 1);
    const auto exceeds = [&](std::initializer_list<Freedom> some, double size) {
      return std::ranges::any_of(some, [&](Freedom freedom) { return fit.size_of(freedom) > size; });
    };
    const double sample = fit.scene().pitch()[0];
    const double faintest =
        question_.is_thorough ? scan_.least_departure() / 2 : std::max(scan_.least_departure(), kFaintest * sample);
    return {.of_motion = exceeds({kAcross, kUp}, faintest),
            .of_detector = exceeds({kAxis, kRoll, kCentralRow, kSlant}, faintest),
            .is_far_off = exceeds({kAxis, kRoll}, kLongStep * sample)};
  }

  /// Shifts of many samples leave a volume so blurred that it hints at nothing. Neighbouring views still show them.
  bool leaps(const JointFit& at_rest) const {
    constexpr double kPoorFit = 0.01;
    return possible_[kAcross] && at_rest.misfit() > kPoorFit * at_rest.signal() &&
           views_leap(*at_rest.views(), possible_[kUp]);
  }

  JointFit coarse_fit(Departures start) {
    if (!coarse_views_) {
      std::vector<BinnedView> coarse(views_->size());
      const Pitch pitch = scan_.pitch_for(kSearchSamples / 2, std::ssize(numbers_));
      parallel_for(std::ssize(coarse), [&](Index i) { coarse[i] = coarsened((*views_)[i], pitch); });
      coarse_views_ = std::make_shared<std::vector<BinnedView>>(std::move(coarse));
    }
    return fit_of(coarse_views_, std::move(start));
  }

  JointFit going_on_from(JointFit coarse, Freedoms free) const {
    constexpr int kCoarseRounds = 12;
    settle(scan_, coarse, free, kCoarseRounds);
    return fit_of(views_, coarse.departures(), &coarse.scene());
  }

  /// The best that the detector's place can do alone.
  const JointFit& without_motion() {
    if (still_) return *still_;
    const Freedoms free = possible_ & kOfDetector;
    still_ = suspicion_.is_far_off ? going_on_from(coarse_fit(scan_.setup().at_rest()), free) : *stated_;
    settle(scan_, *still_, free, 4);
    return *still_;
  }

  /// A volume takes in more of the noise with each pass, so two geometries are compared after as many passes.
  JointFit afresh(Departures departures) const {
    JointFit fit = fit_of(views_, std::move(departures));
    settle(scan_, fit, {}, 1);
    return fit;
  }

  /// A geometry may do no more than let the volume converge sooner. So its gain must exceed that of so many more
  /// `rounds`.
  bool is_lasting(const JointFit& without, const JointFit& with, double rounds) const {
    JointFit further = without;
    settle(scan_, further, {}, 1);
    return 1 - Gain(without, with, {}).left > rounds * (1 - Gain(without, further, {}).left);
  }

  /// The detector's place changes the views so little that it shows only once the volume has converged.
  std::optional<Proof> find_misplacement() {
    JointFit stated = *stated_;
    JointFit placed = afresh(without_motion().departures());
    for (int round = 0; round < 2; ++round) {
      settle(scan_, stated, {}, 1);
      settle(scan_, placed, {}, 1);
    }
    const Gain gain(stated, placed, {});
    if (!gain.is_beyond_imitation() || !is_lasting(stated, placed, kManyRounds)) return std::nullopt;
    // What lies outside the field is modelled only roughly, and another place of the detector may suit that better.
    if (scan_.field().is_overfilled && gain.left > kHardlyAny) return std::nullopt;
    return Proof{.fit = without_motion(), .free = possible_ & kOfDetector};
  }

  /// From rest, or with each view following on from its neighbour, whichever fits better.
  JointFit start_of_motion(Freedoms free) {
    const auto begun = [&](Departures start) {
      start.of(kParallax, 0) = possible_[kParallax] ? 1 : 0;
      JointFit fit = coarse_fit(std::move(start));
      settle(scan_, fit, free, 3);
      return fit;
    };
    Departures chained = follow_neighbours(scan_.setup(), *views_, free[kUp]);
    scan_.setup().centre(chained, numbers_, free);
    chained.clear(kAxis);
    JointFit from_rest = begun(scan_.setup().at_rest());
    JointFit from_chain = begun(std::move(chained));
    return std::move(from_chain.misfit() < from_rest.misfit() ? from_chain : from_rest);
  }

  /// Shifts can line up the views' noise, and the volume then holds that noise as if it were detail. So a volume that
  /// has never had the shift must hint at it too.
  bool shows_unfitted(const JointFit& fit, Freedom shift) const {
    if (fit.size_of(shift) < scan_.least_departure()) return false;
    Departures others = fit.departures();
    others.clear(shift);
    return hinted_by(afresh(std::move(others)))[shift];
  }

  bool beats_still_fit(const JointFit& fit, Freedoms free, bool jitters) {
    const JointFit still = afresh(without_motion().departures());
    const JointFit moved = afresh(fit.departures());
    const Gain gain(still, moved, free);
    // A rod on a helix converges sooner if its rise is undone.
    const bool only_rises = fit.size_of(kAcross) < fit.size_of(kUp) / 4;
    return (jitters ? gain.is_strong() : gain.is_beyond_imitation()) &&
           is_lasting(still, moved, only_rises ? kManyRounds : 1);
  }

  std::optional<Proof> find_motion() {
    const Freedoms free = Freedoms(possible_ & ~kSways).set(kAxis, possible_[kAxis] && !question_.keeps_axis);
    // These show only once the shifts are nearly right.
    const Freedoms first = free & ~set_of({kCentralRow, kSlant, kParallax});
    JointFit fit = going_on_from(start_of_motion(first), first);
    settle(scan_, fit, free, 4);

    Freedoms jittering;
    double of_jitter = 0;
    for (const Freedom shift : {kAcross, kUp}) {
      const double gain = gain_of_jitter(fit, free, shift, scan_.least_departure());
      jittering[shift] = gain > 0;
      of_jitter += gain;
    }
    // Jitter that is many times the little misfit that is left needs no closer look.
    constexpr double kManyTimes = 10;
    if (of_jitter < kManyTimes * fit.misfit() || Gain(*stated_, fit, free).left > kHardlyAny) {
      Freedoms shown;
      for (const Freedom shift : {kAcross, kUp})
        shown[shift] = (suspicion_.leaps && jittering[shift]) || shows_unfitted(fit, shift);
      jittering &= shown;
      // In less than a turn, a part that passes in and out of the field looks like a slow shift across.
      const bool is_open = !scan_.is_closed() && !scan_.setup().stated().rises();
      if (scan_.field().is_overfilled && is_open && jittering.none()) shown.reset(kAcross);
      if (shown.none() || !beats_still_fit(fit, free, jittering.any())) return std::nullopt;
    }
    return with_sways({.fit = std::move(fit), .free = free, .proven = jittering});
  }

  Proof with_sways(Proof proof) const {
    const Freedoms all = proof.free | (possible_ & kSways);
    if (all == proof.free) return proof;
    JointFit swaying = proof.fit;
    settle(scan_, swaying, all, 2);
    settle(scan_, proof.fit, proof.free, 1);
    if (!Gain(proof.fit, swaying, all).is_clear()) return proof;
    settle(scan_, swaying, all, 3);
    return {.fit = std::move(swaying), .free = all, .proven = proof.proven};
  }

  const BinnedScan& scan_;
  Question question_;
  Freedoms possible_;
  std::vector<Index> numbers_;
  SharedViews views_, coarse_views_;
  std::optional<JointFit> stated_, still_;
  Suspicion suspicion_;
};

}  // namespace

std::optional<Proof> search(const BinnedScan& scan, const Question& question) { return Search(scan, question).run(); }

}  // namespace tomonest::motion
