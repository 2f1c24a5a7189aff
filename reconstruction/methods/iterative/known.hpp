#pragma once

#include "reconstruction/methods/iterative/setup.hpp"

// How a solver's run takes in what the user knows. Every process makes the same calls.
namespace tomonest {

/// A copy in which the start and the support have their places. Throws an InputError if they do not fit the volume.
Knowledge placed(Knowledge known, const PreparedScan& scan, const Settings& settings);

/// What each lane that reads those holds, and what the prior does, of the host's memory.
Index known_lane_bytes(const IterativeSetup& setup);
Index prior_bytes(const IterativeSetup& setup);

// These two need the problem's views and its residual, and spoil its volume.
/// Fills the problem's support. Throws an InputError if it leaves nothing.
void fill_support(const IterativeSetup& setup, const Problem& problem, const Observer& observer);
/// Whether the views show a part of the object beside the user's start.
bool shows_more_than_start(const IterativeSetup& setup, const Problem& problem);

/// Puts the user's start into the volume. What lies beside it is `kept`, or else zero.
void put_start(const IterativeSetup& setup, const Problem& problem, bool kept);

/// Has the user's prior denoise the wanted part of the volume.
void apply_prior(const IterativeSetup& setup, const Problem& problem, const Observer& observer);

}  // namespace tomonest
