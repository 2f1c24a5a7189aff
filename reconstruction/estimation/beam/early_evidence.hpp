#pragma once

#include <atomic>
#include <future>

#include "reconstruction/estimation/beam/faults.hpp"

namespace tomonest::beam {

/// Evidence that is gathered on another thread, in case it will be asked for. That stops when this ends.
class EarlyEvidence {
 public:
  /// The scan's source must outlive it, and nothing may be added to the scan meanwhile.
  EarlyEvidence(const PreparedScan& scan, Redundancy redundancy, Question question, const Observer& observer)
      : question_(question) {
    const Observer own{.should_stop = [this, stop = observer.should_stop] { return is_dropped_ || (stop && stop()); }};
    result_ = std::async(std::launch::async, [=] { return gather_evidence(scan, redundancy, question, own); });
  }
  EarlyEvidence(const EarlyEvidence&) = delete;
  EarlyEvidence& operator=(const EarlyEvidence&) = delete;
  ~EarlyEvidence() { is_dropped_ = true; }

  bool answers(Question question) const { return question == question_ && result_.valid(); }
  Evidence take() { return result_.get(); }

 private:
  Question question_;
  std::atomic<bool> is_dropped_ = false;
  std::future<Evidence> result_;
};

}  // namespace tomonest::beam
