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
  /// Of its own texels in a window at the start of the ring.
  unsigned address;

  /// `run_bytes` lie from one run's first row to the next one's.
  static __device__ Lane of(int lane, unsigned ring, int run_bytes) {
    const auto first_y = static_cast<float>(lane / 16) - 1.5F;
    const int column = lane % 4 * 2;
    return {.x = __float2half2_rn(static_cast<float>(lane / 4 % 4) - 1.5F),
            .y = __floats2half2_rn(first_y, first_y + 2),
            .texels = __floats2half2_rn(static_cast<float>(-column), static_cast<float>(-column - 1)),
            .address = ring + lane / 4 * run_bytes + 2 * column};
  }
};

/// A warp's voxels, in its threads' registers as a matrix product leaves them.
template <Form kForm, int kRun>
class Sums {
 public:
  /// A sum of 1 stands for `unit`.
  __device__ void load(const Voxels<kRun>& voxels, float unit, Layer (&layers)[2]) {
    const float per_unit = 1 / unit;
    voxels.start_loading(0, layers[0]);
    voxels.prefetch();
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
    change_state(1);
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      for_each(i, layer, [&](float sum, float& voxel) { voxel = __fmul_rn(sum, unit); });
      __syncwarp();
      voxels.store(i, layer);
      __syncwarp();
    }
  }

  /// Adds a pair of views, whose two strips follow each other from byte `stage` of the ring on, once `await` returns.
  /// `shares` are those of a helix.
  template <class Await>
  __device__ void add(const StripTask& task, const Lane& noted_lane, const PairNotes& notes, const __half2* shares,
                      unsigned stage, const Await& await) {
    const Lane lane = read(noted_lane);
    const Slopes slopes[2] = {read(notes.slopes[0]), read(notes.slopes[1])};
    PatchInPair patch = read(notes.patches[0]);
    await();
    const unsigned counts = slopes[0].counts;
    if (__builtin_expect(slopes[1].counts != state_, 0)) {
      if (slopes[1].counts == 0) return;
      change_state(slopes[1].counts);
    }
    const Offsets offsets[2] = {{lane, slopes[0]}, {lane, slopes[1]}};
    const auto* strips = static_cast<const char*>(__cvta_shared_to_generic(lane.address + stage));
    const auto share = [&](int p, int view) { return kForm == Form::helical ? part(shares[8 * p], view) : __half2{}; };
#pragma unroll
    for (int p = 0; p < kWarpPatches; ++p) {
      Taps<2> taps{{Window(task, offsets[0], patch.views[0], share(p, 0), strips),
                    Window(task, offsets[1], patch.views[1], share(p, 1), strips)}};
      taps.add(task, sums_[p], counts >> 8 * p & kTapMask, [&] {
        if (p + 1 < kWarpPatches) patch = read(notes.patches[p + 1]);
      });
    }
    // Wide cones and coarse voxels need more columns. Their notes are read again, which leaves the registers to the
    // usual case.
    if ((counts & ~(kTapMask * 0x01010101U)) != 0) {
      const int view = cuda::fresh_thread() / 2 % 2;
      const Offsets own(read(noted_lane), read(notes.slopes[view]));
#pragma unroll
      for (int p = 0; p < kWarpPatches; ++p)
        add_narrow(task, sums_[p], own, notes.patches[p].views[view], share(p, view), strips, view,
                   counts >> 8 * p & 0xFF);
    }
  }

 private:
  using PatchSums = float[kRun][4];
  static constexpr int kRows = rows_per_slice(kForm);
  static constexpr unsigned kTapMask = (1 << kTapBits) - 1;

  static __device__ __half2 both(float value) { return __float2half2_rn(value); }
  static __device__ __half2 part(__half2 pair, int which) {
    return which == 0 ? __low2half2(pair) : __high2half2(pair);
  }

  /// How the lane's two voxel columns differ from their patch's centre, in one view.
  struct Offsets {
    /// For each voxel, less the lane's two texel columns.
    __half2 u[2];
    __half2 shift, weight;

    __device__ Offsets(const Lane& lane, const Slopes& slopes) {
      const auto at = [&](__half2 slope) {
        return __hfma2(part(slope, 1), lane.y, __hmul2_rn(part(slope, 0), lane.x));
      };
      const __half2 voxels = at(slopes.u);
      u[0] = __hadd2_rn(part(voxels, 0), lane.texels);
      u[1] = __hadd2_rn(part(voxels, 1), lane.texels);
      shift = at(slopes.shift);
      weight = at(slopes.weight);
    }
  };

  /// A patch in one view, for one window.
  struct Window {
    /// Of the first tap, and of the next if that lies in the same line.
    const char* starts[kRows];
    /// For each of the lane's voxels.
    __half2 along_u[2];
    __half2 shift;
    __half2 share;

    /// `offsets` are as in Offsets.
    __device__ Window(const StripTask& task, const Offsets& offsets, Patch patch, __half2 share, const char* strips)
        : share(share) {
      const unsigned offset = cuda::bits_of(patch.weight_and_offset) >> 16;
      const unsigned is_second = offset % kRows;
      starts[0] = strips + offset - is_second;
      if constexpr (kRows == 2) starts[1] = starts[0] + 2 * task.shape.columns + is_second * sizeof(uint4);
      const __half2 weight = part(patch.weight_and_offset, 0);
      const __half2 weights = __hfma2(offsets.weight, weight, weight);
      shift = __hadd2_rn(offsets.shift, part(patch.u_and_shift, 1));
#pragma unroll
      for (int voxel = 0; voxel < 2; ++voxel) {
        const __half2 distance = __habs2(__hadd2_rn(offsets.u[voxel], part(patch.u_and_shift, 0)));
        along_u[voxel] = __hfma2_sat(-distance, part(weights, voxel), part(weights, voxel));
      }
    }

    __device__ unsigned row(const StripTask& task, int number) const {
      const char* start = starts[number % kRows];
      const unsigned texels =
          *reinterpret_cast<const unsigned*>(number < kRows ? start : start + task.lines[number / kRows]);
      return kForm == Form::helical ? cuda::bits_of(__hmul2_rn(cuda::halves_of(texels), share)) : texels;
    }

    __device__ __half2 weight(int tap, int voxel) const {
      const __half2 past = tap == 0 ? shift : __hsub2_rn(shift, both(static_cast<float>(tap)));
      return __hfma2_sat(-__habs2(part(past, voxel)), along_u[voxel], along_u[voxel]);
    }
  };

  /// The taps of a window: a wide one in each of two views, or a narrow one of which each lane has one view.
  template <int kViews>
  struct Taps {
    Window windows[kViews];
    /// A slice's later taps are the next slice's earlier ones.
    unsigned texels[kRows * (kRun - 1) + kMostTaps][kViews];
    __half2 weights[2 * kViews];

    __device__ void load(const StripTask& task, int tap) {
#pragma unroll
      for (int i = tap < kRows ? 0 : kRun - 1; i < kRun; ++i) {
#pragma unroll
        for (int view = 0; view < kViews; ++view)
          texels[kRows * i + tap][view] = windows[view].row(task, kRows * i + tap);
      }
    }

    __device__ void weigh(int tap) {
#pragma unroll
      for (int k = 0; k < 2 * kViews; ++k) weights[k] = windows[k / 2].weight(tap, k % 2);
    }

    /// The last of two taps has what the first left.
    __device__ void weigh_rest() {
#pragma unroll
      for (int k = 0; k < 2 * kViews; ++k) weights[k] = __hsub2_rn(windows[k / 2].along_u[k % 2], weights[k]);
    }

    __device__ void multiply(PatchSums& sums, int tap) const {
#pragma unroll
      for (int i = 0; i < kRun; ++i) cuda::multiply_add(sums[i], weights, texels[kRows * i + tap]);
    }

    /// `meanwhile` is called once the first products are under way.
    template <class Meanwhile>
    __device__ __forceinline__ void add(const StripTask& task, PatchSums& sums, unsigned more_taps,
                                        const Meanwhile& meanwhile) {
      load(task, 0);
      weigh(0);
      multiply(sums, 0);
      load(task, 1);
      meanwhile();
      if (more_taps == 0) {
        weigh_rest();
        return multiply(sums, 1);
      }
      weigh(1);
      multiply(sums, 1);
#pragma unroll
      for (int tap = 2; tap < kMostTaps; ++tap) {
        load(task, tap);
        weigh(tap);
        multiply(sums, tap);
        if (more_taps == tap - 1) return;
      }
    }
  };

  /// The columns past a patch's first window, four of each view at a time. The first two lanes of every four take the
  /// first view.
  static __device__ __forceinline__ void add_narrow(const StripTask& task, PatchSums& sums, const Offsets& offsets,
                                                    const Patch& noted, __half2 share, const char* strips, int view,
                                                    unsigned count) {
    const unsigned end = kChunk + (count >> kTapBits) * kNarrow;
#pragma unroll 1
    for (unsigned column = kChunk; column < end; column += kNarrow) {
      const unsigned from_own = column - view * kNarrow;
      Patch patch = noted;
      patch.u_and_shift = __hsub2_rn(patch.u_and_shift, __halves2half2(__uint2half_rn(from_own), __half{}));
      Taps<1>{{Window(task, offsets, patch, share, strips + 2 * from_own)}}.add(task, sums, count & kTapMask, [] {});
    }
  }

  /// The sums take the scale of the texels.
  __device__ void change_state(unsigned state) {
    const float factor = __int_as_float((127 + state_ - state) << 23);
    state_ = state;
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
  /// That of the last pair, as `Slopes::counts` gives it.
  unsigned state_ = 1;
};

}  // namespace tomonest::strips
