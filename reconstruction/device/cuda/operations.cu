#include "reconstruction/device/cuda/back_end.hpp"
#include "reconstruction/device/cuda/constants.cuh"
#include "reconstruction/device/cuda/handles.hpp"

namespace tomonest::cuda {
namespace {

constexpr int kWarps = 8;

/// A warp takes one row.
template <class Kind>
__global__ void __launch_bounds__(32 * kWarps, (kPlacesAtOnce<Kind> > 1 ? 1024 : kResidentThreads) / (32 * kWarps))
    apply_to_rows(Kind operation, Block block, Totals* totals) {
  __shared__ ExactSum::Digit digits[ExactSum::kDigits];
  __shared__ unsigned peak;
  if (threadIdx.x < ExactSum::kDigits) digits[threadIdx.x] = 0;
  if (threadIdx.x == 0) peak = 0;
  __syncthreads();

  const Index number = Index{blockIdx.x} * kWarps + threadIdx.x / 32;
  if (number < block.box.y.size() * block.box.z.size()) {
    Row row(block, number);
    const auto width = static_cast<int>(block.box.x.size());
    constexpr int kPlaces = kPlacesAtOnce<Kind>;
#pragma unroll 4 / kPlaces
    for (int x = threadIdx.x % 32 * kPlaces; x < width; x += 32 * kPlaces) operation(row, x);
    for (int apart = 16; apart > 0; apart /= 2) {
      row.sum += __shfl_down_sync(kWholeWarp, row.sum, apart);
      row.peak = fmaxf(row.peak, __shfl_down_sync(kWholeWarp, row.peak, apart));
    }
    if (threadIdx.x % 32 == 0) {
      ExactSum::spread(row.sum, [&](int place, ExactSum::Digit amount) { atomicAdd(digits + place, amount); });
      atomicMax(&peak, __float_as_uint(row.peak));  // floats that are not negative are ordered as their bits are
    }
  }
  __syncthreads();

  if (threadIdx.x < ExactSum::kDigits && digits[threadIdx.x] != 0)
    atomicAdd(&totals->sum.digits[threadIdx.x], digits[threadIdx.x]);
  if (threadIdx.x == 0 && peak != 0) atomicMax(reinterpret_cast<unsigned*>(&totals->peak), peak);
}

}  // namespace

void launch_operation(const Operation& operation, const Block& block, Totals* totals, cudaStream_t stream) {
  const Index blocks = ceil_div(block.box.y.size() * block.box.z.size(), kWarps);
  std::visit([&](const auto& kind) { apply_to_rows<<<blocks, 32 * kWarps, 0, stream>>>(kind, block, totals); },
             operation);
  check(cudaGetLastError(), "launching a solver's arithmetic");
}

}  // namespace tomonest::cuda
