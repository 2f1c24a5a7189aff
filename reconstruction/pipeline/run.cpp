#include "reconstruction/pipeline/run.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <optional>

#include "reconstruction/cpu/backend.hpp"
#include "reconstruction/cuda/gpu.hpp"

namespace tomonest {
namespace {

/// What the workers share.
class Queue {
 public:
  explicit Queue(const Workload& work) : work_(work) {
    for (const Range slab : work.plan.slabs) total_ += slab.size() * work.problem.projector.view_count();
  }

  std::optional<Slab> next() {
    const std::size_t i = next_++;
    const Plan& plan = work_.plan;
    if (i >= plan.slabs.size()) return std::nullopt;
    const Range slices = plan.slabs[i];
    Slab slab{slices, footprint_of(work_.problem.projector, slices, plan.margin()), {}, 0};
    for (Index view = 0; view < work_.problem.projector.view_count(); ++view) {
      slab.counted_rows.push_back(new_rows(work_.problem.projector, view, slices));
    }
    return slab;
  }

  void advance(Index slice_views) {
    const std::scoped_lock lock(mutex_);
    done_ += slice_views;
    if (work_.observer.on_progress)
      work_.observer.on_progress(static_cast<double>(done_) / static_cast<double>(total_));
  }

  void commit(Range slices) {
    const std::scoped_lock lock(commit_mutex_);
    work_.sink.commit(slices);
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
  const Workload& work_;
  std::atomic<std::size_t> next_ = 0;
  std::mutex mutex_;
  std::mutex commit_mutex_;
  Index done_ = 0;
  Index total_ = 0;
  std::exception_ptr error_;
};

Tally work_through(const Workload& work, Queue& queue, int worker) {
  const Plan& plan = work.plan;
  const std::unique_ptr<Backend> backend =
      plan.target.device == Device::cuda ? make_gpu_backend(work, plan.target.gpus[worker]) : cpu::make_backend(work);
  const Index views = work.problem.projector.view_count();
  std::future<void> draining;  // its destructor waits, so it must follow the back end
  for (int turn = 0; std::optional<Slab> slab = queue.next(); ++turn) {
    slab->buffer = turn % plan.slab_buffers;
    if (plan.slab_buffers == 1 && draining.valid()) draining.get();
    backend->begin(*slab);
    for (Index first = 0; first < views; first += plan.batch) {
      queue.check();
      work.observer.check_stop();
      const Range batch{first, std::min(first + plan.batch, views)};
      backend->add(*slab, batch);
      queue.advance(batch.size() * slab->slices.size());
    }
    backend->end(*slab);
    if (draining.valid()) draining.get();
    draining = std::async(std::launch::async, [&, whole = std::move(*slab)] {
      try {
        backend->drain(whole);
        queue.commit(whole.slices);
      } catch (...) {
        queue.fail(std::current_exception());
        throw;
      }
    });
  }
  if (draining.valid()) draining.get();
  return backend->tally();
}

}  // namespace

Tally run(const Problem& problem, const Plan& plan, const ProjectionSource& source, VolumeSink& sink,
          const Observer& observer) {
  const Workload work{problem, plan, source, sink, observer};
  Queue queue(work);
  std::vector<std::future<Tally>> workers(std::min<std::size_t>(plan.target.workers(), plan.slabs.size()));
  for (std::size_t i = 0; i < workers.size(); ++i) {
    workers[i] = std::async(std::launch::async, [&, i] {
      try {
        return work_through(work, queue, static_cast<int>(i));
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
