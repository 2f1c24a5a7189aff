#include "reconstruction/device/gpu.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "reconstruction/device/cuda/fft.hpp"
#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/device/cuda/launch_tree.hpp"

namespace tomonest {

using cuda::check;
using cuda::DeviceScope;

constexpr std::array kArchitectures{TOMONEST_CUDA_ARCHITECTURES};

/// The driver compiles PTX for any GPU from this one on. 0 if the build holds none.
constexpr int kOldestPtx = TOMONEST_OLDEST_PTX;

namespace {

bool can_run_on(int architecture) {
  const auto serves = [&](int code) { return code / 10 == architecture / 10 && code <= architecture; };
  return std::ranges::any_of(kArchitectures, serves) || (kOldestPtx > 0 && kOldestPtx <= architecture);
}

}  // namespace

GpuSurvey find_gpus() {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) return {{}, "no NVIDIA driver is installed"};
  try {
    int count = 0;
    check(cudaGetDeviceCount(&count), "looking for GPUs");
    cuda::require_cufft();
    GpuSurvey survey{{}, "the driver lists no GPU"};
    for (int gpu = 0; gpu < count; ++gpu) {
      cudaDeviceProp properties{};
      check(cudaGetDeviceProperties(&properties, gpu), "asking for a GPU's properties");
      const int architecture = 10 * properties.major + properties.minor;
      survey.gpus.push_back(
          {.name = static_cast<const char*>(properties.name),
           .architecture = architecture,
           .memory_bytes = static_cast<Index>(properties.totalGlobalMem),
           .multiprocessors = properties.multiProcessorCount,
           .usable = can_run_on(architecture),
           .uuid = fmt::format("{:02x}", fmt::join(std::as_bytes(std::span(properties.uuid.bytes)), "")),
           .shared_bytes = static_cast<Index>(properties.sharedMemPerBlockOptin)});
    }
    if (count > 0 &&
        std::none_of(survey.gpus.begin(), survey.gpus.end(), [](const GpuInfo& gpu) { return gpu.usable; })) {
      return {{}, fmt::format("the GPU is sm_{}, but this build has {}", survey.gpus[0].architecture, cuda_build())};
    }
    return survey;
  } catch (const MachineError& error) {
    return {{}, error.what()};
  }
}

std::string cuda_build() {
  return fmt::format("CUDA {}.{} for sm_{}{}", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10,
                     fmt::join(kArchitectures, ", sm_"), kOldestPtx > 0 ? ", and PTX for later GPUs" : "");
}

Index free_gpu_memory(int gpu) {
  const DeviceScope scope(gpu);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for the GPU's free memory");
  return static_cast<Index>(free);
}

std::string why_no_child_grids(int gpu) {
  const DeviceScope scope(gpu);
  const cudaError_t status = cuda::try_child_grid();
  cudaGetLastError();  // or the next launch would be blamed for it
  return status == cudaSuccess ? "" : cudaGetErrorString(status);
}

void warm_up_gpu(int gpu, bool spawns_children) {
  try {
    const DeviceScope scope(gpu);
    const cuda::FftPlan plan({2048}, 2, CUFFT_C2C, nullptr);
    if (spawns_children) why_no_child_grids(gpu);
  } catch (const std::exception&) {
    return;  // the job meets the same failure, and reports it
  }
}

void wait_for_gpu(int gpu) {
  const DeviceScope scope(gpu);
  check(cudaDeviceSynchronize(), "waiting for the GPU");
}

std::shared_ptr<void> allocate_on_gpu(int gpu, Index bytes) {
  const DeviceScope scope(gpu);
  return cuda::device_array<std::byte>(bytes);
}

std::shared_ptr<void> allocate_pinned_for(int gpu, Index bytes) {
  const DeviceScope scope(gpu);
  return cuda::pinned_array<std::byte>(bytes);
}

void copy_with_gpu(int gpu, void* to, const void* from, Index bytes) {
  const DeviceScope scope(gpu);
  check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copying between the host and the GPU");
  // A copy from pageable memory may return before it has reached the device.
  check(cudaStreamSynchronize(nullptr), "copying between the host and the GPU");
}

}  // namespace tomonest
