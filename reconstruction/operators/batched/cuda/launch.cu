#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/operators/batched/kernels.hpp"

namespace tomonest::batched {
namespace {

/// The threads of one launch. A display's watchdog would end a far longer one.
constexpr Index kMostThreads = Index{1} << 22;

template <class Kind>
__global__ void __launch_bounds__(Kind::kBlock[0] * Kind::kBlock[1])
    run_places(const __grid_constant__ Kind kernel, Extent extent, Index first_block) {
  const Index across = ceil_div(extent.i, Kind::kBlock[0]);
  const Index down = ceil_div(extent.j, Kind::kBlock[1]);
  const Index block = first_block + blockIdx.x;
  const Index layer = block / (across * down);
  const Place at{.i = static_cast<int>(block % across * Kind::kBlock[0] + threadIdx.x),
                 .j = block / across % down * Kind::kBlock[1] + threadIdx.y,
                 .k = static_cast<int>(layer % extent.k),
                 .group = layer / extent.k};
  if (at.i < extent.i && at.j < extent.j) kernel(at);
}

template <class Kind>
void launch_kind(const Kind& kernel, Extent extent, cudaStream_t stream) {
  const auto [width, height] = Kind::kBlock;
  const Index blocks = ceil_div(extent.i, width) * ceil_div(extent.j, height) * extent.k * extent.groups;
  const Index most = kMostThreads / (width * height);
  for (Index first = 0; first < blocks; first += most)
    run_places<<<std::min(most, blocks - first), dim3(width, height), 0, stream>>>(kernel, extent, first);
}

}  // namespace

void launch(const AnyKernel& kernel, Extent extent, DeviceStream stream) {
  std::visit([&](const auto& kind) { launch_kind(kind, extent, stream); }, kernel);
  cuda::check(cudaGetLastError(), "launching an operator on a batch");
}

}  // namespace tomonest::batched
