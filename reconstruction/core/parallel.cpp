#include "reconstruction/core/parallel.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <system_error>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/machine.hpp"

namespace tomonest {

namespace {

constexpr auto kParallelism = tbb::global_control::max_allowed_parallelism;

int allowed_threads() {
  // TBB knows the processors that may be used, but not a quota of their time. A thread may have two files open, and
  // half of all is left to the rest of the program.
  static const Index allowed = std::clamp<Index>(open_file_limit() / 4, 1, cpu_quota().value_or(kGiB));
  return static_cast<int>(std::min<Index>(tbb::info::default_concurrency(), allowed));
}

/// A thread that is joined at the end of its scope. Its stack is small enough for the C library to keep it for the next
/// one. To map a new stack, a thread must wait for all others that are getting pages for a file.
class LaneThread {
 public:
  explicit LaneThread(std::function<void()> work) : task_(std::move(work)) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kMiB);
    const int fault = pthread_create(&thread_, &attributes, run, &task_);
    pthread_attr_destroy(&attributes);
    if (fault != 0) throw std::system_error(fault, std::generic_category(), "starting a thread");
  }
  LaneThread(const LaneThread&) = delete;
  LaneThread& operator=(const LaneThread&) = delete;
  ~LaneThread() { pthread_join(thread_, nullptr); }

  /// Waits for the work, and throws what that did.
  void get() { done_.get(); }

 private:
  static void* run(void* task) {
    (*static_cast<std::packaged_task<void()>*>(task))();
    return nullptr;
  }

  std::packaged_task<void()> task_;
  std::future<void> done_ = task_.get_future();
  pthread_t thread_{};
};

}  // namespace

int thread_count() {
  return std::min(allowed_threads(), static_cast<int>(tbb::global_control::active_value(kParallelism)));
}

std::shared_ptr<void> limit_threads(std::optional<Index> most) {
  if (most && *most < 1) throw InputError("reconstruction.threads", "threads must be 1 or more");
  if (!most || *most >= allowed_threads()) return nullptr;
  return std::make_shared<tbb::global_control>(kParallelism, *most);
}

void parallel_for(Index count, const std::function<void(Index)>& body) {
  const auto run = [&] { tbb::parallel_for(Index{0}, count, body); };
  if (allowed_threads() == tbb::info::default_concurrency()) return run();
  static tbb::task_arena fewer_threads(allowed_threads());
  fewer_threads.execute(run);
}

std::future<void> start_on_pool(std::function<void()> work) {
  struct Task {
    std::packaged_task<void()> call;
    tbb::task_group group;
    ~Task() { group.wait(); }
  };
  auto task = std::make_shared<Task>();
  task->call = std::packaged_task<void()>(std::move(work));
  std::future<void> done = task->call.get_future();
  task->group.run([call = &task->call] { (*call)(); });
  return std::async(std::launch::deferred, [task, done = std::move(done)]() mutable {
    task->group.wait();
    done.get();
  });
}

void parallel_lanes(Index count, int lanes, const std::function<void(Index, int)>& body) {
  std::atomic<Index> next = 0;
  const auto work = [&](int lane) {
    try {
      for (Index i = next++; i < count; i = next++) body(i, lane);
    } catch (...) {
      next = count;
      throw;
    }
  };
  // Lanes wait for disks and for the GPU. On the shared pool, a slab's writers would starve the next slab's readers.
  std::deque<LaneThread> others;
  for (int lane = 1; lane < std::min<Index>(lanes, count); ++lane) others.emplace_back([&work, lane] { work(lane); });
  work(0);
  for (LaneThread& other : others) other.get();
}

}  // namespace tomonest
