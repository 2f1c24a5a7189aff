#include "reconstruction/parallel.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <atomic>

namespace tomonest {

int thread_count() { return tbb::info::default_concurrency(); }

void parallel_for(Index count, const std::function<void(Index)>& body) { tbb::parallel_for(Index{0}, count, body); }

void parallel_lanes(Index count, int lanes, const std::function<void(Index, int)>& body) {
  std::atomic<Index> next = 0;
  parallel_for(std::min<Index>(lanes, count), [&](Index lane) {
    try {
      for (Index i = next++; i < count; i = next++) body(i, static_cast<int>(lane));
    } catch (...) {
      next = count;
      throw;
    }
  });
}

}  // namespace tomonest
