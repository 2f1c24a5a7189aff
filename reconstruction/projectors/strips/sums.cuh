#pragma once

#include "reconstruction/projectors/strips/describe.cuh"
#include "reconstruction/projectors/strips/voxels.cuh"

namespace tomonest::strips {

/// A lane's part in a matrix product.
///
/// Lane 4g + t holds, of each patch, the two voxel columns (g % 4, g / 4) and (g % 4, g / 4 + 2), and of each of those
/// the runs 2t and 2t + 1. Of a strip it loads columns 2t and 2t + 1 of the window, and the rows of run g.
struct alignas(16) Lane {
  /// From a patch's centre: its voxels' x, twice, and the y of each.
  __half2 x, y;
  /// Its two columns of the window, negated.
  __half2 texels;
  /// The bytes from a window's first texel to its own.
  unsigned offset;

  /// `run_texels` lie from one run's first row to the next one's.
  static __device__ Lane of(int lane, int run_texels) {
    const auto first_y = static_cast<float>(lane / 16) - 1.5F;
    const int column = lane % 4 * 2;
    return {.x = __float2half2_rn(static_cast<float>(lane / 4 % 4) - 1.5F),
            .y = __floats2half2_rn(first_y, first_y + 2),
            .texels = __floats2half2_rn(static_cast<float>(-column), static_cast<float>(-column - 1)),
            .offset = static_cast<unsigned>(2 * (lane / 4 * run_texels + column))};
  }
};

/// A warp's voxels, in its threads' registers as a matrix product leaves them.
template <int kShape>
class Sums {
 public:
  static constexpr Shape kRoom = kShapes[kShape];
  static constexpr int kRun = kRoom.run;

  /// A sum of 1 stands for `unit`.
  __device__ void load(const Voxels<kRun>& voxels, float unit, Layer (&layers)[2]) {
    const float per_unit = 1 / unit;
    voxels.start_loading(0, layers[0]);
    cuda::await_copies<1>();
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      if (i + 1 < kRun) voxels.start_loading(i + 1, layers[(i + 1) % 2]);
      cuda::await_copies<1>();
      __syncwarp();
      for_each(i, layers[i % 2], [&](float& sum, float voxel) { sum = __fmul_rn(voxel, per_unit); });
      __syncwarp();
    }
  }

  __device__ void store(const Voxels<kRun>& voxels, float unit, Layer& layer) {
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      for_each(i, layer, [&](float sum, float& voxel) { voxel = __fmul_rn(sum, unit); });
      __syncwarp();
      voxels.store(i, layer);
      __syncwarp();
    }
  }

  /// Adds a pair of views, whose two strips follow each other at `strips`.
  __device__ void add(const Lane& noted_lane, const Slopes& noted, const Patch (&patches)[kWarpPatches],
                      const char* strips) {
    const Lane lane = read(noted_lane);
    const Slopes slopes = read(noted);
    const unsigned counts = slopes.counts;
    if (counts == 0) return;
    if (__builtin_expect((counts & kExceeds) != 0, 0)) scale(-slopes.excess);
    const Offsets offsets(lane, slopes);
    strips += lane.offset;
#pragma unroll
    for (int p = 0; p < kWarpPatches; ++p) {
      const int taps = counts >> 8 * p & kTapMask;
      add_window(sums_[p], offsets, read(patches[p]), strips, taps);
    }
    // Wide cones and coarse voxels need more taps or more windows.
    constexpr unsigned kFewTaps = kTapsAtOnce * 0x01010101U;
    if (__builtin_expect((counts & ~kFewTaps) == 0, 1)) return;
#pragma unroll
    for (int p = 0; p < kWarpPatches; ++p)
      add_rest(sums_[p], noted_lane, noted, patches[p], strips, counts >> 8 * p & 0x7F);
    if ((counts & kExceeds) != 0) scale(noted.excess);
  }

 private:
  using PatchSums = float[kRun][4];
  static constexpr int kTapMask = (1 << kTapBits) - 1;

  static __device__ __half2 both(float value) { return __float2half2_rn(value); }
  static __device__ __half2 of_view(__half2 pair, int view) {
    return view == 0 ? __low2half2(pair) : __high2half2(pair);
  }

  /// How the lane's two voxel columns differ from their patch's centre.
  struct Offsets {
    /// For each view and voxel, less the lane's two texel columns.
    __half2 u[2][2];
    /// For each voxel.
    __half2 shift[2], weight[2];

    __device__ Offsets(const Lane& lane, const Slopes& slopes) {
      const auto at = [&](const __half2(&slope)[2], __half2 y) {
        return __hfma2(slope[1], y, __hmul2_rn(slope[0], lane.x));
      };
#pragma unroll
      for (int voxel = 0; voxel < 2; ++voxel) {
        const __half2 y = voxel == 0 ? __low2half2(lane.y) : __high2half2(lane.y);
        const __half2 pair = at(slopes.u, y);
        u[0][voxel] = __hadd2_rn(of_view(pair, 0), lane.texels);
        u[1][voxel] = __hadd2_rn(of_view(pair, 1), lane.texels);
        shift[voxel] = at(slopes.shift, y);
        weight[voxel] = at(slopes.weight, y);
      }
    }
  };

  /// Adds up to kTapsAtOnce taps of one window. The next tap of a slice is the same tap of the next slice.
  static __device__ __forceinline__ void add_window(PatchSums& sums, const Offsets& offsets, const Patch& patch,
                                                    const char* strips, int taps) {
    const char* first = strips + (patch.offsets & 0xFFFF);
    const char* second = strips + (patch.offsets >> 16) + kRoom.strip_bytes();
    const auto row = [&](int i) {
      return uint2{*reinterpret_cast<const unsigned*>(first + 2 * i * kRoom.columns),
                   *reinterpret_cast<const unsigned*>(second + 2 * i * kRoom.columns)};
    };
    uint2 texels[kRun + kTapsAtOnce - 1];
#pragma unroll
    for (int i = 0; i <= kRun; ++i) texels[i] = row(i);

    __half2 along_u[4];
    __half2 shift[2];
#pragma unroll
    for (int voxel = 0; voxel < 2; ++voxel) {
      const __half2 weights = __hfma2(offsets.weight[voxel], patch.weight, patch.weight);
      shift[voxel] = __hadd2_rn(offsets.shift[voxel], patch.shift);
#pragma unroll
      for (int view = 0; view < 2; ++view) {
        const __half2 distance = __habs2(__hadd2_rn(offsets.u[view][voxel], of_view(patch.u, view)));
        along_u[2 * view + voxel] = __hfma2_sat(-distance, of_view(weights, view), of_view(weights, view));
      }
    }
    const auto add_tap = [&](int tap) {
      __half2 weights[4];
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const __half2 past = tap == 0 ? shift[k % 2] : __hsub2_rn(shift[k % 2], both(static_cast<float>(tap)));
        weights[k] = __hfma2_sat(-__habs2(of_view(past, k / 2)), along_u[k], along_u[k]);
      }
#pragma unroll
      for (int i = 0; i < kRun; ++i) cuda::multiply_add(sums[i], weights, texels[i + tap]);
    };
    add_tap(0);
    if (taps < 2) return;
    add_tap(1);
    if (taps < 3) return;
    texels[kRun + 1] = row(kRun + 1);
    add_tap(2);
  }

  /// All but the first taps of the first window. It reads its notes again, which leaves the registers to the usual
  /// case.
  static __device__ __forceinline__ void add_rest(PatchSums& sums, const Lane& lane, const Slopes& slopes,
                                                  const Patch& noted, const char* strips, int count) {
    const int taps = count & kTapMask;
    int window = 0;
#pragma unroll 1
    for (int tap = kTapsAtOnce;; tap += kTapsAtOnce) {
      if (tap >= taps) {
        tap = 0;
        if (++window > count >> kTapBits) return;
      }
      __syncwarp();
      Patch patch = read(noted);
      patch.u = __hsub2_rn(patch.u, both(static_cast<float>(window * kChunk)));
      patch.shift = __hsub2_rn(patch.shift, both(static_cast<float>(tap)));
      add_window(sums, Offsets(read(lane), read(slopes)), patch, strips + 2 * (tap * kRoom.columns + window * kChunk),
                 taps - tap);
    }
  }

  /// By a power of two.
  __device__ void scale(int exponent) {
    const float factor = __int_as_float((127 + exponent) << 23);
#pragma unroll
    for (int k = 0; k < 4 * kWarpPatches * kRun; ++k) sums_[k / 4 / kRun][k / 4 % kRun][k % 4] *= factor;
  }

  /// Calls use(sum, its voxel in `layer`) for slice `i` of each run.
  template <class Use>
  __device__ void for_each(int i, Layer& layer, const Use& use) {
    const int lane = cuda::fresh_thread() % 32;
#pragma unroll
    for (int k = 0; k < 4 * kWarpPatches; ++k) {
      use(sums_[k / 4][i][k % 4],
          layer.at(k / 4 * kPatchSide + lane / 4 % 4, k / 2 % 2 * 2 + lane / 16, lane % 4 * 2 + k % 2));
    }
  }

  PatchSums sums_[kWarpPatches];
};

}  // namespace tomonest::strips
