#pragma once

#include <string>
#include <vector>

namespace tomonest {

/// The processes that share a job. This one is a single process; the MPI module has the other.
class Cluster {
 public:
  virtual ~Cluster() = default;

  virtual int rank() const { return 0; }
  virtual int size() const { return 1; }
  /// Among the processes on this machine.
  virtual int local_rank() const { return 0; }
  virtual int local_size() const { return 1; }
  /// Every process's message, by rank. It returns once all have called it.
  virtual std::vector<std::string> exchange(const std::string& message) { return {message}; }
  /// Each process sends `sent_counts[rank]` floats to each, and gets `received_counts[rank]`. They lie in the order of
  /// the ranks. A single process sends nothing.
  virtual void exchange_floats(const float* /*sent*/, const std::vector<int>& /*sent_counts*/, float* /*received*/,
                               const std::vector<int>& /*received_counts*/) {}
  /// Ends all processes, if there are others.
  virtual void abort(int /*exit_code*/) {}
};

/// For work that no other process shares. It has no state.
inline Cluster& one_process() {
  static Cluster alone;
  return alone;
}

}  // namespace tomonest
