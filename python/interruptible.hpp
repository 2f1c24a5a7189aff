#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <future>
#include <mutex>
#include <vector>

#include "reconstruction/core/observer.hpp"

namespace tomonest::python {

/// Runs job(observer) without the GIL. Python sees signals only on its main thread, so the job gets a thread of its own
/// and this one watches for Ctrl-C. A `brief` job stays on this thread. The job's warnings become Python's.
template <class Job>
auto run_interruptibly(const Job& job, bool brief = false) {
  std::atomic<bool> stop = false;
  std::mutex mutex;
  std::vector<std::string> warnings;
  const auto keep = [&](const std::string& message) {
    const std::scoped_lock lock(mutex);
    warnings.push_back(message);
  };
  const Observer observer{keep, {}, [&] { return stop.load(); }};
  auto result = std::async(brief ? std::launch::deferred : std::launch::async, [&] { return job(observer); });
  for (bool done = false; !done;) {
    {
      const nanobind::gil_scoped_release release;
      if (brief) result.wait();
      done = result.wait_for(std::chrono::milliseconds(20)) == std::future_status::ready;
    }
    if (!stop && PyErr_CheckSignals() != 0) stop = true;
  }
  if (stop) throw nanobind::python_error();
  for (const std::string& message : warnings) {
    if (PyErr_WarnFormat(PyExc_UserWarning, 3, "%s", message.c_str()) != 0) throw nanobind::python_error();
  }
  return result.get();
}

}  // namespace tomonest::python
