#include "reconstruction/parallel.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace tomonest {

int thread_count() { return tbb::info::default_concurrency(); }

void parallel_for(Index count, const std::function<void(Index)>& body) { tbb::parallel_for(Index{0}, count, body); }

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
  std::vector<std::future<void>> others;
  for (int lane = 1; lane < std::min<Index>(lanes, count); ++lane)
    others.push_back(std::async(std::launch::async, work, lane));
  work(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace tomonest
