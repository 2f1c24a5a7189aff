// Stands in for the rest of this folder in a build without CUDA.
#include "reconstruction/cuda/gpu.hpp"

namespace tomonest {
namespace {

constexpr const char* kAbsent = "this program was built without CUDA";

}  // namespace

GpuSurvey find_gpus() { return {{}, kAbsent}; }
std::string cuda_build() { return {}; }
void warm_up_gpu(int /*gpu*/) {}
Index free_gpu_memory(int /*gpu*/) { throw MachineError(kAbsent); }
void wait_for_gpu(int /*gpu*/) { throw MachineError(kAbsent); }
std::shared_ptr<void> allocate_on_gpu(int /*gpu*/, Index /*bytes*/) { throw MachineError(kAbsent); }
void copy_with_gpu(int /*gpu*/, void* /*to*/, const void* /*from*/, Index /*bytes*/) { throw MachineError(kAbsent); }
std::unique_ptr<Backend> make_gpu_backend(const Workload& /*work*/, int /*gpu*/) { throw MachineError(kAbsent); }
Statistics gpu_statistics(int /*gpu*/, const float* /*values*/, const float* /*reference*/, Index /*count*/) {
  throw MachineError(kAbsent);
}

}  // namespace tomonest
