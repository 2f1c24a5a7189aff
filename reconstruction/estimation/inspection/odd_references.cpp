#include <fmt/format.h>

#include "reconstruction/estimation/inspection/detectors.hpp"

namespace tomonest {
namespace {

// As shares of the counts in air. A beam wanders by some per cent between the flats before and after a scan, and their
// mean is still the best flat. A dark has no such reason, and its error grows behind a dense sample.
constexpr double kFlatTolerance = 0.05;
constexpr double kDarkTolerance = 0.01;
/// No beam wanders so far. A shutter or a sample must be in it.
constexpr double kGrossFlatTolerance = 0.2;

/// The frames in which some patch lies farther than `tolerance` from the frames' median. Of two, both are named.
std::vector<Index> odd_frames(const std::vector<CoarseFrame>& frames, double tolerance) {
  const Range all{0, std::ssize(frames)};
  Series departures(frames.size());
  for (std::size_t patch = 0; patch < CoarseFrame().patches.size(); ++patch) {
    const double middle = median(series_of(all, [&](Index i) { return frames[i].patches[patch]; }));
    for (Index i = 0; i < all.end; ++i)
      departures[i] = std::max(departures[i], std::abs(frames[i].patches[patch] - middle));
  }
  const double error = std::numbers::sqrt2 * median(series_of(all, [&](Index i) { return frames[i].error; }));
  std::vector<Index> odd;
  for (Index i = 0; i < all.end; ++i) {
    if (departures[i] > tolerance + kSigmas * error) odd.push_back(i);
  }
  if (frames.size() == 2 && !odd.empty()) return {0, 1};
  return odd;
}

/// Flats that are interpolated may drift from group to group, so each is compared with its own.
std::vector<Index> odd_flats(const Corrections& corrections, double tolerance) {
  const std::vector<CoarseFrame>& frames = corrections.flat_frames;
  if (corrections.flat_groups.empty()) return odd_frames(frames, tolerance);
  std::vector<Index> odd;
  Index first = 0;
  for (const FlatGroup& group : corrections.flat_groups) {
    const Index end = std::min(first + group.frames, std::ssize(frames));
    for (const Index i : odd_frames({frames.begin() + first, frames.begin() + end}, tolerance))
      odd.push_back(first + i);
    first = end;
  }
  return odd;
}

double counts_in_air(const Evidence& evidence) {
  double brightest = evidence.calibration.white_level.value_or(0);
  const std::vector<float>& gain = evidence.calibration.gain;
  if (!evidence.corrections.flat.empty()) {
    Series spans;
    for (const Index i : spread_views(std::ssize(gain), 1009)) {
      if (gain[i] > 0) spans.push_back(1 / gain[i]);
    }
    brightest = quantile(spans, 0.9);
  }
  const std::vector<float>& view_gain = evidence.calibration.view_gain;
  return brightest > 0 || view_gain.empty() ? brightest : 1 / view_gain[0];
}

}  // namespace

void find_odd_references(const Evidence& evidence, Findings& findings) {
  const double air = counts_in_air(evidence);
  const Corrections& corrections = evidence.corrections;
  const auto judge = [&](Fault kind, const std::vector<CoarseFrame>& frames, std::vector<Index> odd,
                         const std::string& noun, const char* cause, bool spoils) {
    if (odd.empty()) return;
    for (Index& frame : odd) frame = frames[frame].number;
    const std::string seen = fmt::format("{0} of {1}, counted from 0: unlike the other {2}s, as when {3}",
                                         name_numbers(noun, odd), frames.size(), noun, cause);
    const std::string key = fmt::format("projections.skip_{}s", noun);
    Finding& finding = findings.emplace_back(Finding{
        .kind = kind, .message = fmt::format("{}. Leave the unsound ones out with {}", seen, key), .spoils = spoils});
    if (2 * odd.size() < frames.size())
      finding.cure = {kind, {{key, fmt::format("[{}]", fmt::join(odd, ", "))}}, seen + ". They are left out"};
  };
  const std::vector<Index> gross = odd_flats(corrections, kGrossFlatTolerance * air);
  judge(Fault::odd_flats, corrections.flat_frames, gross.empty() ? odd_flats(corrections, kFlatTolerance * air) : gross,
        "flat", gross.empty() ? "the beam has changed" : "the shutter is shut or the sample is in the beam",
        !gross.empty());
  judge(Fault::odd_darks, corrections.dark_frames, odd_frames(corrections.dark_frames, kDarkTolerance * air), "dark",
        "the shutter is still open", true);
}

}  // namespace tomonest
