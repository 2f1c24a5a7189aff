#pragma once

#include <algorithm>
#include <array>

#include "reconstruction/device/gpu.hpp"
#include "tests/support/scenes.hpp"

namespace tomonest::test {

inline constexpr std::array kSamplings{Sampling::strips, Sampling::packed, Sampling::bilinear, Sampling::exact};
inline constexpr std::array kLaunches{
    Launch{Kernel::flat, Writes::partitioned},   Launch{Kernel::flat, Writes::atomic},
    Launch{Kernel::tiles, Writes::partitioned},  Launch{Kernel::tiles, Writes::atomic},
    Launch{Kernel::blocks, Writes::partitioned}, Launch{Kernel::blocks, Writes::atomic}};

/// `blocks` has no strips.
inline bool exists(Sampling sampling, Kernel kernel) {
  return sampling != Sampling::strips || kernel != Kernel::blocks;
}

class GpuTest : public testing::Test {
 protected:
  void SetUp() override {
    const GpuSurvey found = find_gpus();
    if (found.gpus.empty()) GTEST_SKIP() << "no GPU: " << found.why_none;
  }
};

inline Request on_gpu(Request request, Sampling sampling, Launch launch = {}) {
  request.settings.device = Device::cuda;
  request.settings.sampling = sampling;
  request.settings.launch = launch;
  return request;
}

inline std::string label(Sampling sampling, const Launch& launch) {
  return name_of(sampling) + ", " + name_of(launch.kernel) + ", " + name_of(launch.writes);
}

template <class T>
std::shared_ptr<T> upload(const std::vector<T>& values) {
  const std::shared_ptr<void> memory = allocate_on_gpu(0, std::ssize(values) * Index{sizeof(T)});
  copy_with_gpu(0, memory.get(), values.data(), std::ssize(values) * Index{sizeof(T)});
  return std::static_pointer_cast<T>(memory);
}

template <class T>
std::vector<T> download(const T* values, Index count) {
  std::vector<T> host(count);
  copy_with_gpu(0, host.data(), values, count * Index{sizeof(T)});
  return host;
}

/// The largest difference over the reference's largest value.
inline double largest_share(const std::vector<float>& values, const std::vector<float>& reference) {
  const Statistics found = statistics(values.data(), reference.data(), std::ssize(values));
  return found.not_finite > 0
             ? INFINITY
             : found.largest_difference / std::max(found.reference.range.high, -found.reference.range.low);
}

}  // namespace tomonest::test
