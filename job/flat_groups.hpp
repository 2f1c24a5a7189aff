#pragma once

#include <vector>

#include "job/projections.hpp"

namespace tomonest {

/// Flats that were taken together: some frames of their stack.
struct FlatRun {
  std::vector<Index> frames;
  /// When, counted in all of the scan's projections.
  double projection = 0;
};

/// The runs of `flats` that lie between `projections` in one stack. Both rise.
std::vector<FlatRun> runs_amid(const std::vector<Index>& flats, const std::vector<Index>& projections);

/// Runs of these sizes that follow each other in a stack, spread evenly from before the first projection to after the
/// last.
std::vector<FlatRun> even_runs(const std::vector<Index>& sizes, Index projections);

/// Throws an InputError unless there are two runs or more. `kept` are the projections that are views.
std::vector<FlatGroup> read_flat_groups(const std::shared_ptr<const io::Image>& stack, const std::vector<FlatRun>& runs,
                                        const io::ProjectionsConfig& config, const std::vector<Index>& kept);

}  // namespace tomonest
