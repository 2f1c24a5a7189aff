#include "reconstruction/projectors/texture/store.cuh"

namespace tomonest::cuda {
namespace {

/// A thread block searches some rows. With no `matrices`, views are whole, and all share the first peak.
__global__ void __launch_bounds__(kStoreThreads)
    note_peaks(FilteredViews views, const ViewMatrix* matrices, float least) {
  const ViewMatrix matrix = matrices != nullptr ? matrices[blockIdx.z] : ViewMatrix{};
  float most = 0;
  for (int column = threadIdx.x; column < views.columns; column += kStoreThreads) {
#pragma unroll 8
    for (int row = 0; row < kStoreSide; ++row)
      most = fmaxf(most, fabsf(pixel_at(views, matrix, column, blockIdx.y * kStoreSide + row)));
  }
  note_peak(most, least, views.peaks + (matrices != nullptr ? blockIdx.z : 0));
}

__global__ void __launch_bounds__(kStoreThreads)
    copy_texels(FilteredViews views, const ViewMatrix* matrices, cudaSurfaceObject_t surface, Counters* counters) {
  const ViewMatrix& matrix = matrices[blockIdx.z];
  const int column = blockIdx.x * kStoreSide + threadIdx.x % 16 + threadIdx.x / 32 % 2 * 16;
  const int top = blockIdx.y * kStoreSide + threadIdx.x / 16 % 2 + threadIdx.x / 64 * 8;
  for (int row = top; row < top + 8; row += 2) {
    if (column >= views.columns || row >= views.rows) continue;
    const float value = pixel_at(views, matrix, column, row);
    if (!isfinite(value)) counters->overflow = 1;
    if (views.peaks != nullptr) note_peak(value, 1 << kHalfExponent, views.peaks + blockIdx.z);
    surf2DLayeredwrite(value, surface, column * int{sizeof(float)}, first_texel_row(matrix) + row, blockIdx.z);
  }
}

}  // namespace

void find_peak(const FilteredViews& views, int count, unsigned* peak, cudaStream_t stream) {
  FilteredViews searched = views;
  searched.peaks = peak;
  note_peaks<<<dim3(1, ceil_div(views.rows, kStoreSide), count), kStoreThreads, 0, stream>>>(searched, nullptr, 0);
  check(cudaGetLastError(), "launching the search for a peak");
}

void note_view_peaks(const FilteredViews& views, const ViewMatrix* matrices, int count, cudaStream_t stream) {
  note_peaks<<<dim3(1, ceil_div(views.rows, kStoreSide), count), kStoreThreads, 0, stream>>>(views, matrices,
                                                                                             1 << kHalfExponent);
}

void store_plain(const FilteredViews& views, const ViewMatrix* matrices, int count, cudaSurfaceObject_t surface,
                 Counters* counters, cudaStream_t stream) {
  const dim3 grid(ceil_div(views.columns, kStoreSide), ceil_div(views.rows, kStoreSide), count);
  copy_texels<<<grid, kStoreThreads, 0, stream>>>(views, matrices, surface, counters);
  check(cudaGetLastError(), "launching the copy to textures");
}

}  // namespace tomonest::cuda
