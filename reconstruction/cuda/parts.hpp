#pragma once

#include <memory>

#include "reconstruction/cuda/sizes.hpp"
#include "reconstruction/filtering/row_filter.hpp"
#include "reconstruction/interfaces/body.hpp"
#include "reconstruction/interfaces/traffic.hpp"
#include "reconstruction/interfaces/view_stage.hpp"
#include "reconstruction/interfaces/worker.hpp"

namespace tomonest::cuda {

/// What a GPU's parts know of it without touching it.
struct GpuShare {
  int gpu = 0;
  int multiprocessors = kH100Multiprocessors;
  /// The workers that use it, and so share its launch pool.
  Index workers = 1;
  /// As in GpuInfo.
  int architecture = 90;
  Index shared_bytes = kH100SharedBytes;

  /// The time here of work that takes `seconds` on an H100.
  double scaled(double seconds) const { return seconds * kH100Multiprocessors / multiprocessors; }
};

// The references must outlive the parts. In a build without CUDA, these throw a MachineError.

std::unique_ptr<Worker> make_worker(const Traffic& traffic, const GpuShare& share);
std::unique_ptr<ViewStage> make_row_filter(const Calibration& calibration, const RowFilter& filter, Index views,
                                           const GpuShare& share);
/// `sampling` is not `automatic`.
std::unique_ptr<Body> make_body(Sampling sampling, const SystemGeometry& geometry, const Launch& launch,
                                const GpuShare& share);

}  // namespace tomonest::cuda
