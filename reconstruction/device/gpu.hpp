#pragma once

#include <memory>
#include <string>
#include <vector>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/statistics.hpp"
#include "reconstruction/core/store.hpp"

// The door to the GPU for code that does not include CUDA. In a build without CUDA there are no GPUs.
namespace tomonest {

struct GpuInfo {
  std::string name;
  /// As in 90 for sm_90.
  int architecture = 0;
  Index memory_bytes = 0;
  int multiprocessors = 0;
  /// This build has code for it.
  bool usable = true;
  /// It names the GPU alike in all processes, however they number it.
  std::string uuid;
  /// The most that one thread block can have.
  Index shared_bytes = 0;
};

struct GpuSurvey {
  std::vector<GpuInfo> gpus;
  std::string why_none;
};

GpuSurvey find_gpus();

/// The toolkit's version and the architectures built; empty without CUDA.
std::string cuda_build();

Index free_gpu_memory(int gpu);

/// Tries to launch a child grid. Empty if that works.
std::string why_no_child_grids(int gpu);

/// Pays the start-up of the driver and of cuFFT, and that of the first child grid if there are to be any, so that a
/// caller can overlap it with other work. It never throws.
void warm_up_gpu(int gpu, bool spawns_children);

/// Waits for all that any stream has queued on the GPU.
void wait_for_gpu(int gpu);

std::shared_ptr<void> allocate_on_gpu(int gpu, Index bytes);
/// Host memory that the GPU copies to and from at full speed.
std::shared_ptr<void> allocate_pinned_for(int gpu, Index bytes);

std::shared_ptr<Storage> gpu_storage(int gpu, std::shared_ptr<float> floats);

/// Either end may be on the host or on the GPU.
void copy_with_gpu(int gpu, void* to, const void* from, Index bytes);

/// Reduces arrays that lie on the GPU, level by level through tail launches. `reference` may be `values`.
Statistics gpu_statistics(int gpu, const float* values, const float* reference, Index count);

}  // namespace tomonest
