#pragma once

#include <vector>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/methods/solvers/solver.hpp"

namespace tomonest {

/// Decides when a solver has done enough, and tells the observer how far it is.
class Progress {
 public:
  /// `passes` is as in Settings. `observer` must outlive it.
  Progress(const SolverTraits& traits, std::optional<Index> passes, Index groups, const Observer& observer);

  /// Each time that a group of views has been back-projected.
  void count_group();
  /// Before the first pass of this run, and after each. Returns whether another is needed.
  bool goes_on(const std::vector<Iteration>& history);

 private:
  /// At least one, unless the run is over.
  Index passes_left(const std::vector<Iteration>& history) const;

  SolverTraits traits_;
  std::optional<Index> passes_;
  Index groups_;
  const Observer& observer_;
  /// In this run, with those that prepare it.
  Index groups_done_ = 0;
  Index groups_expected_;
};

}  // namespace tomonest
