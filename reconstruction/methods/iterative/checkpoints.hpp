#pragma once

#include "reconstruction/core/observer.hpp"
#include "reconstruction/methods/solvers/solver.hpp"

namespace tomonest {

/// Keeps a solver's state in a folder that lasts, so that a run which is killed loses little. Any number of devices and
/// processes can resume from it. All processes make the same calls.
class Checkpoints {
 public:
  /// It keeps the state's numbers and the Stores that `kept` names. The references must outlive it. With no folder, it
  /// does nothing. It copies on `lanes` threads. A state that was cut short is named in a warning, and passed over.
  Checkpoints(WorkFolder* folder, std::vector<StoreShape> kept, DeviceGroup& devices, Cluster& cluster, int lanes,
              const Observer& observer);

  /// There is a state to resume from.
  bool exist() const { return !saved_.empty(); }
  /// Brings that state back, and returns the passes that led to it.
  std::vector<Iteration> resume(SolverState& state);
  /// After each pass. It saves unless the last state is so fresh that saving would slow the run much.
  void offer(const SolverState& state, const std::vector<Iteration>& history);

 private:
  /// Takes up the numbers of a state that is whole. Otherwise returns what of it is cut short.
  std::string take_up(std::span<const double> numbers);
  /// Between the solver's Stores and the files of `set_`.
  void transfer(const SolverState& state, bool saves);

  WorkFolder* folder_;
  std::vector<StoreShape> kept_;
  DeviceGroup& devices_;
  Cluster& cluster_;
  int lanes_;
  /// The count of passes, the numbers of each, and the solver's.
  std::vector<double> saved_;
  /// Two sets of files take turns, so that one is always whole.
  int set_ = 0;
  Stopwatch since_saved_;
  /// Negative until one has been timed.
  double save_seconds_ = -1;
};

}  // namespace tomonest
