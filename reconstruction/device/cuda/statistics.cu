#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/device/cuda/reduce.cuh"
#include "reconstruction/device/gpu.hpp"

namespace tomonest {

Statistics gpu_statistics(int gpu, const float* values, const float* reference, Index count) {
  Statistics result;
  if (count <= 0) return result;
  const cuda::DeviceScope scope(gpu);
  const Index parts = cuda::partial_count(count);
  const auto partials = cuda::device_array<Statistics>(parts);
  const auto error = cuda::device_array<cudaError_t>(1);
  cuda::clear_async(error.get(), sizeof(cudaError_t), nullptr);
  cuda::launch_reduction({values, reference}, count, partials.get(), error.get());
  cuda::check(cudaGetLastError(), "launching a reduction");
  cudaError_t status = cudaSuccess;
  copy_with_gpu(gpu, &status, error.get(), sizeof(status));
  cuda::check(status, "launching a reduction's next level");
  copy_with_gpu(gpu, &result, partials.get() + parts - 1, sizeof(result));
  return result;
}

}  // namespace tomonest
