#pragma once

#include <memory>

#include "reconstruction/device/processor.hpp"
#include "reconstruction/device/traffic.hpp"
#include "reconstruction/device/worker.hpp"
#include "reconstruction/geometry/ray_bundle.hpp"
#include "reconstruction/projectors/body.hpp"
#include "reconstruction/projectors/cuda/sizes.hpp"
#include "reconstruction/projectors/projector_pair.hpp"
#include "reconstruction/views/filtering/preparation.hpp"
#include "reconstruction/views/filtering/row_filter.hpp"
#include "reconstruction/views/view_stage.hpp"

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
/// From raw views through all steps.
std::vector<std::unique_ptr<ViewStage>> make_stages(const Calibration& calibration, const Preparation& preparation,
                                                    const GpuShare& share);

/// `sampling` is not `automatic`.
std::unique_ptr<Body> make_body(Sampling sampling, const SystemGeometry& geometry, const Launch& launch,
                                const GpuShare& share);

/// It copies from and to the host on `lanes` threads.
std::unique_ptr<Processor> make_processor(int gpu, int lanes);
/// `sampling` is `exact` or `strips`.
std::unique_ptr<ProjectorPair> make_pair(Sampling sampling, const RayGeometry& geometry, const Launch& launch,
                                         const GpuShare& share);
std::shared_ptr<Storage> gpu_storage(int gpu, std::shared_ptr<float> floats);

}  // namespace tomonest::cuda
