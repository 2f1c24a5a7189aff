#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>

#include "reconstruction/core/index.hpp"

namespace tomonest {

/// The threads that this process may use.
int thread_count();

/// Lowers `thread_count` for as long as the result is kept. Of several limits in a process, the lowest holds for all.
[[nodiscard]] std::shared_ptr<void> limit_threads(std::optional<Index> most);

/// Calls body(i) for each i in [0, count), on all threads. The first exception is thrown again.
void parallel_for(Index count, const std::function<void(Index)>& body);

/// Starts `work` on one of the threads that `parallel_for` uses, which is quicker than to start another. It must not
/// wait for a disk or a device. The result waits for it when it ends, and only this thread may use it.
std::future<void> start_on_pool(std::function<void()> work);

/// Calls body(i, lane) on at most `lanes` threads of its own. A lane does one call at a time, so it can own a buffer.
void parallel_lanes(Index count, int lanes, const std::function<void(Index, int)>& body);

}  // namespace tomonest
