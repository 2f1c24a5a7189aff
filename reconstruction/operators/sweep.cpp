#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <optional>
#include <utility>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/operators/pipeline.hpp"

namespace tomonest {
namespace {

/// What the workers share.
class Queue {
 public:
  Queue(const std::vector<Range>& slabs, const Observer& observer) : slabs_(slabs), observer_(observer) {
    for (const Range slab : slabs) slices_ += slab.size();
  }

  std::optional<Range> next() {
    const std::size_t i = next_++;
    return i < slabs_.size() ? std::optional(slabs_[i]) : std::nullopt;
  }

  /// `views` of the sweep's `view_count` have been added to `slices`, or passed over.
  void advance(Range slices, Index views, Index view_count) {
    const std::scoped_lock lock(mutex_);
    done_ += slices.size() * views;
    observer_.progress(done_, slices_ * view_count);
  }

  void commit(SlabWriter& writer, const Slab& slab) {
    const std::scoped_lock lock(commit_mutex_);
    writer.commit(slab);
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
  const Observer& observer_;
  std::atomic<std::size_t> next_ = 0;
  std::mutex mutex_;
  std::mutex commit_mutex_;
  Index slices_ = 0;
  Index done_ = 0;
  std::exception_ptr error_;
};

void sum_slab(Pipeline& pipeline, const Slab& slab, Index batch, Index view_count, Queue& queue,
              const Observer& observer) {
  pipeline.begin(slab);
  if (slab.views.size() < view_count) queue.advance(slab.slices, view_count - slab.views.size(), view_count);
  for (Index first = slab.views.begin; first < slab.views.end; first += batch) {
    queue.check();
    observer.check_stop();
    const Range views{first, std::min(first + batch, slab.views.end)};
    pipeline.add(slab, views);
    queue.advance(slab.slices, views.size(), view_count);
  }
  pipeline.end(slab);
}

void drain_slab(Pipeline& pipeline, const Slab& slab, Queue& queue) {
  try {
    const std::shared_ptr<void> scope = pipeline.device().enter();
    pipeline.drain(slab);
    queue.commit(pipeline.writer(), slab);
  } catch (...) {
    queue.fail(std::current_exception());
    throw;
  }
}

Tally work_through(Pipeline& pipeline, const Plan& plan, Range views, Queue& queue, const Observer& observer) {
  const std::shared_ptr<void> scope = pipeline.device().enter();
  pipeline.allocate(plan);
  std::future<void> draining;  // after a failure, its destructor waits
  int buffer = 0;
  while (const std::optional<Range> slices = queue.next()) {
    Slab slab = pipeline.slab_of(*slices, views);
    slab.buffer = std::exchange(buffer, (buffer + 1) % plan.slab_buffers);
    sum_slab(pipeline, slab, plan.batch, views.size(), queue, observer);
    if (draining.valid()) draining.get();
    if (plan.slab_buffers == 1) {
      drain_slab(pipeline, slab, queue);
    } else {
      draining = std::async(std::launch::async, drain_slab, std::ref(pipeline), std::move(slab), std::ref(queue));
    }
  }
  if (draining.valid()) draining.get();
  return pipeline.take_tally();
}

}  // namespace

Tally sweep(std::span<Pipeline* const> pipelines, const Plan& plan, const std::vector<Range>& slabs, Range views,
            const Observer& observer) {
  Queue queue(slabs, observer);
  std::vector<Tally> tallies(std::min(pipelines.size(), slabs.size()));
  parallel_lanes(std::ssize(tallies), static_cast<int>(tallies.size()), [&](Index i, int /*lane*/) {
    try {
      tallies[i] = work_through(*pipelines[i], plan, views, queue, observer);
    } catch (...) {
      queue.fail(std::current_exception());
    }
  });
  queue.check();
  Tally total;
  for (const Tally& tally : tallies) total += tally;
  return total;
}

}  // namespace tomonest
