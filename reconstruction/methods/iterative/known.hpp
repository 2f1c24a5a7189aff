#pragma once

#include "reconstruction/methods/iterative/setup.hpp"

// How a solver's run takes in what the user knows. Every process makes the same calls.
namespace tomonest {

/// A copy in which the start and the support have their places. Throws an InputError if they do not fit the volume.
Knowledge placed(Knowledge known, const PreparedScan& scan, const Settings& settings);

/// For each view, whether the user's weights make it count for little beside the others.
std::vector<bool> light_views(const IterativeSetup& setup);

/// What each lane that reads those holds, and what the prior does, of the host's memory.
Index known_lane_bytes(const IterativeSetup& setup);
Index prior_bytes(const IterativeSetup& setup);

// These two need the problem's views and its residual, and spoil its volume.
/// Fills the problem's support. Throws an InputError if it leaves nothing.
void fill_support(const IterativeSetup& setup, const Problem& problem, const Observer& observer);
/// Whether the views show a part of the object beside a volume's extent along x and y.
bool shows_more_than(const KnownVolume& volume, const Problem& problem);

/// Puts the user's start into the volume. What lies beside it is `kept`, or else zero.
void put_start(const IterativeSetup& setup, const Problem& problem, bool kept);

/// The user's prior, on the wanted part of the volume. The references must outlive it.
class Denoiser {
 public:
  Denoiser(const IterativeSetup& setup, const Observer& observer) : setup_(setup), observer_(observer) {}

  void apply(const Problem& problem);
  /// The RMS of the difference between its last two results, over that of the last. It is taken from a sample. What
  /// lies beside the wanted part has no penalty, and does not settle.
  double change() const { return change_; }

 private:
  const IterativeSetup& setup_;
  const Observer& observer_;
  std::vector<float> sample_;
  double change_ = 1;
};

}  // namespace tomonest
