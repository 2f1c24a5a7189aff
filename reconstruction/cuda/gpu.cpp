#include "reconstruction/cuda/gpu.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "reconstruction/cuda/fft.hpp"
#include "reconstruction/cuda/handles.hpp"

namespace tomonest {

using cuda::check;
using cuda::DeviceScope;

constexpr std::array kArchitectures{TOMONEST_CUDA_ARCHITECTURES};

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
      survey.gpus.push_back({.name = static_cast<const char*>(properties.name),
                             .architecture = 10 * properties.major + properties.minor,
                             .memory_bytes = static_cast<Index>(properties.totalGlobalMem),
                             .multiprocessors = properties.multiProcessorCount});
    }
    const auto built_for = [](const GpuInfo& gpu) {
      return std::any_of(kArchitectures.begin(), kArchitectures.end(),
                         [&](int code) { return code / 10 == gpu.architecture / 10 && code <= gpu.architecture; });
    };
    if (count > 0 && std::none_of(survey.gpus.begin(), survey.gpus.end(), built_for)) {
      return {{}, fmt::format("the GPU is sm_{}, but this build has {}", survey.gpus[0].architecture, cuda_build())};
    }
    return survey;
  } catch (const MachineError& error) {
    return {{}, error.what()};
  }
}

std::string cuda_build() {
  return fmt::format("CUDA {}.{} for sm_{}", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10,
                     fmt::join(kArchitectures, ", sm_"));
}

Index free_gpu_memory(int gpu) {
  const DeviceScope scope(gpu);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for the GPU's free memory");
  return static_cast<Index>(free);
}

void warm_up_gpu(int gpu) {
  try {
    const DeviceScope scope(gpu);
    const cuda::FftPlan plan(2048, 2, nullptr);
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

void copy_with_gpu(int gpu, void* to, const void* from, Index bytes) {
  const DeviceScope scope(gpu);
  check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copying between the host and the GPU");
  // A copy from pageable memory may return before it has reached the device.
  check(cudaStreamSynchronize(nullptr), "copying between the host and the GPU");
}

}  // namespace tomonest
