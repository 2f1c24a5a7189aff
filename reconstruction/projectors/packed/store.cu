#include <cuda_fp16.h>

#include "reconstruction/projectors/packed/task.hpp"
#include "reconstruction/projectors/texture/store.cuh"

namespace tomonest::cuda {
namespace {

__global__ void restore_weights(ViewMatrix* matrices, const unsigned* peaks) {
  ViewMatrix& matrix = matrices[blockIdx.x];
  matrix.falloff = ldexpf(matrix.falloff, excess_of(peaks[blockIdx.x]));
  matrix.constant = ldexpf(matrix.constant, excess_of(peaks[blockIdx.x]));
}

/// A warp covers 16 columns of two adjacent rows, which fills whole sectors of the array's memory. Each thread makes
/// four texels, two rows apart, so that one load from shared memory serves several of them.
__global__ void __launch_bounds__(kStoreThreads)
    pack_texels(FilteredViews views, const ViewMatrix* matrices, const __grid_constant__ PackTaps taps, int levels,
                int reach, cudaSurfaceObject_t surface, Counters* counters) {
  constexpr int kPitch = kStoreSide + 16;  // the warp's two rows fall in different banks
  constexpr float kHalfLimit = 65504 / 2;  // the taps' sizes add up to less than 2
  __shared__ float staged[kStoreSide + 2 * kMaxPackReach][kPitch];
  const ViewMatrix& matrix = matrices[blockIdx.z];
  const float own_scale = ldexpf(1, -excess_of(views.peaks[blockIdx.z]));
  for (int row = threadIdx.x / kStoreSide; row < kStoreSide + 2 * reach; row += kStoreThreads / kStoreSide) {
    const float value = own_scale * pixel_at(views, matrix, blockIdx.x * kStoreSide + threadIdx.x % kStoreSide,
                                             blockIdx.y * kStoreSide + row - 2 * reach);
    if (!(fabsf(value) < kHalfLimit)) counters->overflow = 1;
    staged[row][threadIdx.x % kStoreSide] = value;
  }
  __syncthreads();

  const int x = threadIdx.x % 16 + threadIdx.x / 32 % 2 * 16;
  const int y = threadIdx.x / 16 % 2 + threadIdx.x / 64 * 8;
  const int column = blockIdx.x * kStoreSide + x;
  const int top = blockIdx.y * kStoreSide + y;
  const int first_row = first_texel_row(matrix);
  if (column >= views.columns) return;
  for (int level = 0; level < levels; ++level) {
    float texels[4][4] = {};
#pragma unroll
    for (int channel = 0; channel < 4; ++channel) {
      const float* first = &staged[y + reach + taps.first[level][channel]][x];
      float rows[kPackTaps + 6];
#pragma unroll
      for (int i = 0; i < kPackTaps + 6; ++i) rows[i] = first[i * kPitch];
#pragma unroll
      for (int t = 0; t < 4; ++t) {
#pragma unroll
        for (int i = 0; i < kPackTaps; ++i) {
          texels[t][channel] = fmaf(taps.weights[level][channel][i], rows[2 * t + i], texels[t][channel]);
        }
      }
    }
#pragma unroll
    for (int t = 0; t < 4; ++t) {
      const auto bits = [&](int channel) { return __half_as_ushort(__float2half_rn(texels[t][channel])); };
      if (top + 2 * t >= views.rows + 2 * reach) continue;
      surf2DLayeredwrite(make_ushort4(bits(0), bits(1), bits(2), bits(3)), surface, column * int{sizeof(ushort4)},
                         first_row + top + 2 * t, blockIdx.z * levels + level);
    }
  }
}

}  // namespace

void store_packed(const FilteredViews& views, const ViewMatrix* matrices, int count, const Packing& packing,
                  cudaSurfaceObject_t surface, Counters* counters, cudaStream_t stream) {
  note_view_peaks(views, matrices, count, stream);
  restore_weights<<<count, 1, 0, stream>>>(const_cast<ViewMatrix*>(matrices), views.peaks);
  const dim3 grid(ceil_div(views.columns, kStoreSide), ceil_div(views.rows + 2 * packing.reach, kStoreSide), count);
  pack_texels<<<grid, kStoreThreads, 0, stream>>>(views, matrices, packing.taps, packing.levels.count, packing.reach,
                                                  surface, counters);
  check(cudaGetLastError(), "launching the packing of textures");
}

}  // namespace tomonest::cuda
