// Stands in for the rest of this folder in a build without CUDA.
#include "reconstruction/device/cuda/back_end.hpp"
#include "reconstruction/device/gpu.hpp"

namespace tomonest {
namespace {

constexpr const char* kAbsent = "this program was built without CUDA";

}  // namespace

GpuSurvey find_gpus() { return {{}, kAbsent}; }
std::string cuda_build() { return {}; }
std::string why_no_child_grids(int /*gpu*/) { return kAbsent; }
void warm_up_gpu(int /*gpu*/, bool /*spawns_children*/) {}
Index free_gpu_memory(int /*gpu*/) { throw MachineError(kAbsent); }
void wait_for_gpu(int /*gpu*/) { throw MachineError(kAbsent); }
std::shared_ptr<void> allocate_on_gpu(int /*gpu*/, Index /*bytes*/) { throw MachineError(kAbsent); }
std::shared_ptr<void> allocate_pinned_for(int /*gpu*/, Index /*bytes*/) { throw MachineError(kAbsent); }
void copy_with_gpu(int /*gpu*/, void* /*to*/, const void* /*from*/, Index /*bytes*/) { throw MachineError(kAbsent); }
Statistics gpu_statistics(int /*gpu*/, const float* /*values*/, const float* /*reference*/, Index /*count*/) {
  throw MachineError(kAbsent);
}
std::unique_ptr<ComputeDevice> cuda::make_device(const DeviceInfo& /*info*/) { throw MachineError(kAbsent); }

}  // namespace tomonest
