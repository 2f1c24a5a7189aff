#include "reconstruction/operators/sweep.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <optional>

namespace tomonest {
namespace {

/// What the workers share.
class Queue {
 public:
  Queue(const std::vector<Range>& slabs, VolumeSink& sink, const Observer& observer)
      : slabs_(slabs), sink_(sink), observer_(observer) {
    for (const Range slab : slabs) slices_ += slab.size();
  }

  std::optional<Range> next() {
    const std::size_t i = next_++;
    return i < slabs_.size() ? std::optional(slabs_[i]) : std::nullopt;
  }

  /// `views` of the scan's `view_count` have been added to `slices`, or passed over.
  void advance(Range slices, Index views, Index view_count) {
    const std::scoped_lock lock(mutex_);
    done_ += slices.size() * views;
    if (observer_.on_progress)
      observer_.on_progress(static_cast<double>(done_) / static_cast<double>(slices_ * view_count));
  }

  void commit(Range slices) {
    const std::scoped_lock lock(commit_mutex_);
    sink_.commit(slices);
  }

  /// Keeps the first failure, which is the cause. The other workers stop at their next batch.
  void fail(const std::exception_ptr& error) {
    const std::scoped_lock lock(mutex_);
    if (!error_) error_ = error;
  }
  void check() {
    const std::scoped_lock lock(mutex_);
    if (error_) std::rethrow_exception(error_);
  }

 private:
  const std::vector<Range>& slabs_;
  VolumeSink& sink_;
  const Observer& observer_;
  std::atomic<std::size_t> next_ = 0;
  std::mutex mutex_;
  std::mutex commit_mutex_;
  Index slices_ = 0;
  Index done_ = 0;
  std::exception_ptr error_;
};

void sum_slab(Pipeline& pipeline, const Slab& slab, Index batch, Queue& queue, const Observer& observer) {
  const Index view_count = pipeline.geometry().view_count();
  pipeline.begin(slab);
  const Range wanted = slab.views & Range{0, view_count};
  if (wanted.size() < view_count) queue.advance(slab.slices, view_count - wanted.size(), view_count);
  for (Index first = wanted.begin; first < wanted.end; first += batch) {
    queue.check();
    observer.check_stop();
    const Range views{first, std::min(first + batch, wanted.end)};
    pipeline.add(slab, views);
    queue.advance(slab.slices, views.size(), view_count);
  }
  pipeline.end(slab);
}

void drain_slab(Pipeline& pipeline, const Slab& slab, Queue& queue) {
  try {
    pipeline.drain(slab);
    queue.commit(slab.slices);
  } catch (...) {
    queue.fail(std::current_exception());
    throw;
  }
}

Tally work_through(Pipeline& pipeline, const Plan& plan, Queue& queue, const Observer& observer) {
  pipeline.allocate(plan);
  std::future<void> draining;  // after a failure, its destructor waits
  int buffer = 0;
  while (const std::optional<Range> slices = queue.next()) {
    Slab slab = pipeline.slab_of(*slices);
    slab.buffer = buffer;
    buffer = (buffer + 1) % plan.slab_buffers;
    if (plan.slab_buffers == 1 && draining.valid()) draining.get();
    sum_slab(pipeline, slab, plan.batch, queue, observer);
    if (draining.valid()) draining.get();
    draining = std::async(std::launch::async, drain_slab, std::ref(pipeline), std::move(slab), std::ref(queue));
  }
  if (draining.valid()) draining.get();
  return pipeline.tally();
}

}  // namespace

Tally sweep(const Plan& plan, const PipelineMaker& make_pipeline, VolumeSink& sink, const Observer& observer) {
  Queue queue(plan.slabs, sink, observer);
  std::vector<std::future<Tally>> workers(std::min<std::size_t>(plan.target.workers(), plan.slabs.size()));
  for (std::size_t i = 0; i < workers.size(); ++i) {
    workers[i] = std::async(std::launch::async, [&, i] {
      try {
        return work_through(*make_pipeline(static_cast<int>(i)), plan, queue, observer);
      } catch (...) {
        queue.fail(std::current_exception());
        return Tally{};
      }
    });
  }
  Tally total;
  for (auto& worker : workers) total += worker.get();
  queue.check();
  return total;
}

}  // namespace tomonest
