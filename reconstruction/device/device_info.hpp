#pragma once

#include "reconstruction/core/store.hpp"

namespace tomonest {

/// Those of the H100, on which the parts' costs were measured. Other GPUs' costs are scaled by their own count.
inline constexpr int kH100Multiprocessors = 132;
inline constexpr Index kH100SharedBytes = Index{227} * 1024;

/// What can be known of a device without touching it. All but `gpu` matter only for a GPU.
struct DeviceInfo {
  int gpu = kHost;
  int multiprocessors = kH100Multiprocessors;
  /// The workers that use it, and so share its launch pool.
  Index workers = 1;
  /// As in GpuInfo.
  int architecture = 90;
  Index shared_bytes = kH100SharedBytes;

  bool is_gpu() const { return gpu != kHost; }
  /// The time here of work that takes `seconds` on an H100.
  double scaled(double seconds) const { return seconds * kH100Multiprocessors / multiprocessors; }
};

}  // namespace tomonest
