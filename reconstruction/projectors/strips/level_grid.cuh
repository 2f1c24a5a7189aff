#pragma once

#include "reconstruction/projectors/strips/grid.cuh"

namespace tomonest::strips {

/// The grid that sums a box where all rays are level. A slice then has one row of a strip, and a strip is stored with
/// eight slices to a chunk, so that a window may start at any column and one load serves two matrix products.
///
/// A warp owns 4 x 2 patches. Lane 4g + t holds, of each, the voxel columns (g % 4, g / 4) and (g % 4, g / 4 + 2), and
/// of each eight of their slices, 2t and 2t + 1.
struct LevelGrid {
  /// A child grid gets only the shared memory of one thread block on each multiprocessor. So a block has two groups of
  /// threads, each with a brick of its own, which wait for each other nowhere.
  static constexpr int kGroupThreads = 32 * kLevelWarps;
  static constexpr int kThreads = 2 * kGroupThreads;
  static constexpr int kResident = 1;
  static constexpr int kPatches = 8;
  static constexpr int kEights = kLevelDepth / kChunk;
  /// The views between two barriers. Meanwhile, as many are copied.
  static constexpr int kRound = kLevelWarps;
  static constexpr float kToCentre = (kPatchSide - 1) / 2.0F;

  /// A brick in one view.
  struct alignas(16) Shadow {
    /// Of its first voxel, from the strip's first column, and for a step along x and along y.
    float u, by_x, by_y;
    int first_column;
  };

  /// A warp's patches in one view.
  struct alignas(16) Patches {
    /// Their centres' places in their first windows.
    __half2 u[kPatches / 2];
    /// The bytes from the strip's start to those windows.
    ushort2 offsets[kPatches / 2];
  };

  struct Notes {
    Patches patches[32];
    /// Along x and along y.
    __half2 steps[32];
    /// For each view, its pair's windows, and above those the power of two by which the pair's texels are too small.
    ushort2 counts[32];
  };

  /// The strips of an even round and of an odd one follow it.
  struct Shared {
    Shadow shadows[kMostLevelBatch];
    Notes notes[kLevelWarps];
  };
  static_assert(sizeof(Shared) == tables_bytes(Form::level) + notes_bytes(Form::level));

  using Sums = float[kPatches][kEights][4];

  static constexpr CellShape cell() { return Shape{.form = Form::level}.tile(); }
  static __host__ __device__ dim3 blocks(const StripTask& task, const Box& box) {
    return blocks_of(task, box, task.shape.groups);
  }
  static __host__ __device__ int shared_bytes(const StripTask& task) { return task.shape.shared_bytes(); }

  static __device__ int3 brick_of(const StripTask& task, const Box& box, int group) {
    int3 brick = first_voxel(task, box, kLevelSide, kLevelSide, kLevelDepth);
    brick.y += (blockIdx.y * (task.shape.groups - 1) + group) * kLevelSide;
    return brick;
  }

  /// From a brick's first voxel to a patch's.
  static __device__ int2 corner_of(int warp, int patch) {
    return {(warp % 2 * 4 + patch % 4) * kPatchSide, (warp / 2 * 2 + patch / 4) * kPatchSide};
  }

  static __device__ Shadow shadow_of(const StripTask& task, const ViewMatrix& view, int3 brick) {
    const float u = cuda::apply(
        view.u, {static_cast<float>(brick.x) - task.middle.x, static_cast<float>(brick.y) - task.middle.y, 0});
    const float first = floorf(fmaf(kLevelSide - 1, fminf(view.u.x, 0) + fminf(view.u.y, 0), u) - 0.5F - kSlack);
    return {.u = u - 0.5F - first, .by_x = view.u.x, .by_y = view.u.y, .first_column = static_cast<int>(first)};
  }

  /// The warp starts to copy one strip. A view that is not `wanted` becomes zeros.
  static __device__ void fetch(const StripTask& task, const Shadow& shadow, const uint4* view, bool wanted,
                               unsigned strip) {
    const unsigned columns = wanted ? task.upright.chunks : 0;
#pragma unroll 1
    for (int own = threadIdx.x % 32; own < task.shape.columns; own += 32) {
      const int column = shadow.first_column + own;
#pragma unroll
      for (int eight = 0; eight < kEights; ++eight) {
        cuda::start_copy(strip + (eight * task.shape.columns + own) * sizeof(uint4),
                         view + (eight * task.upright.chunks + column), true, static_cast<unsigned>(column) < columns);
      }
    }
  }

  /// The lane notes view `slot`. Returns a bit for each lane whose pair is not the usual one of a window and no excess.
  static __device__ unsigned describe(const StripTask& task, const Shadow& shadow, int slot, int warp, Notes& notes) {
    const float2 steps{snapped(shadow.by_x), snapped(shadow.by_y)};
    const float reach = __fmul_rn(kToCentre, fabsf(steps.x) + fabsf(steps.y));
    const int windows = (__float2int_ru(2 * reach) + 1) / kChunk + 1;
    const int excess = slot < task.view_count ? cuda::excess_of(task.upright.peaks[slot]) : 0;
    const unsigned own = windows | excess << 16;
    const unsigned counts = __vmaxu2(own, __shfl_xor_sync(kWholeWarp, own, 1));
    notes.counts[threadIdx.x % 32] = make_ushort2(counts, counts >> 16);
    notes.steps[threadIdx.x % 32] = __float22half2_rn(steps);
    Patches patches;
#pragma unroll
    for (int p = 0; p < kPatches; ++p) {
      const int2 corner = corner_of(warp, p);
      const float u = snapped(fmaf(static_cast<float>(corner.x) + kToCentre, shadow.by_x,
                                   fmaf(static_cast<float>(corner.y) + kToCentre, shadow.by_y, shadow.u)));
      const float column = floorf(u - reach);
      (p % 2 == 0 ? patches.u[p / 2].x : patches.u[p / 2].y) = __float2half_rn(u - column);
      (p % 2 == 0 ? patches.offsets[p / 2].x : patches.offsets[p / 2].y) = static_cast<int>(column) * sizeof(uint4);
    }
    notes.patches[threadIdx.x % 32] = patches;
    return __ballot_sync(kWholeWarp, counts != 1);
  }

  static __device__ void scale(Sums& sums, int exponent) {
    const float factor = __int_as_float((127 + exponent) << 23);
#pragma unroll
    for (int k = 0; k < 4 * kEights * kPatches; ++k) sums[k / 4 / kEights][k / 4 % kEights][k % 4] *= factor;
  }

  /// Adds a window of the views `first` and `first + 1` of the notes. `own` are the offsets of the view whose row the
  /// lane names, and `rows` is the address of that row in a window at the start of its strip.
  static __device__ __forceinline__ void add_window(Sums& sums, const Notes& notes, int first, const Lane& lane,
                                                    const ushort2* own, unsigned rows) {
    const auto words = [](const void* four) { return *static_cast<const uint4*>(four); };
    const uint2 steps = *reinterpret_cast<const uint2*>(&notes.steps[first]);
    const uint4 noted[3] = {words(notes.patches[first].u), words(notes.patches[first + 1].u), words(own)};
    const auto word = [&](int which, int p) { return reinterpret_cast<const unsigned*>(&noted[which])[p / 2]; };
    __half2 offsets[4];
#pragma unroll
    for (int view = 0; view < 2; ++view) {
      const __half2 slope = cuda::halves_of(view == 0 ? steps.x : steps.y);
      const __half2 voxels = __hfma2(__high2half2(slope), lane.y, __hmul2_rn(__low2half2(slope), lane.x));
      offsets[2 * view] = __hadd2_rn(__low2half2(voxels), lane.texels);
      offsets[2 * view + 1] = __hadd2_rn(__high2half2(voxels), lane.texels);
    }
#pragma unroll
    for (int p = 0; p < kPatches; ++p) {
      const uint4 texels = cuda::load_transposed(rows + (p % 2 == 0 ? word(2, p) & 0xFFFF : word(2, p) >> 16));
      __half2 weights[4];
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const __half2 two = cuda::halves_of(word(k / 2, p));
        const __half2 distance = __hadd2_rn(offsets[k], p % 2 == 0 ? __low2half2(two) : __high2half2(two));
        weights[k] = __hsub2_sat(__float2half2_rn(1), __habs2(distance));
      }
      cuda::multiply_add(sums[p][0], weights, uint2{texels.x, texels.y});
      cuda::multiply_add(sums[p][1], weights, uint2{texels.z, texels.w});
    }
  }

  /// The same with all windows, and any excess.
  static __device__ __forceinline__ void add_pair(Sums& sums, const Notes& notes, int first, Lane lane,
                                                  const ushort2* own, unsigned rows) {
    const ushort2 counts = notes.counts[first];
    if (counts.y != 0) scale(sums, -counts.y);
#pragma unroll 1
    for (int window = 0; window < counts.x; ++window) {
      add_window(sums, notes, first, lane, own, rows + window * kChunk * sizeof(uint4));
      lane.texels = __hsub2_rn(lane.texels, __float2half2_rn(kChunk));
    }
    if (counts.y != 0) scale(sums, counts.y);
  }

  /// Calls use(sum, voxel) for the thread's voxels inside the box and the mask.
  template <class Use>
  static __device__ __forceinline__ void for_each(const StripTask& task, const Box& box, Sums& sums, const Use& use) {
    const int3 brick = brick_of(task, box, cuda::fresh_thread() / kGroupThreads);
    const int thread = cuda::fresh_thread() % kGroupThreads;
    const int z = brick.z + thread % 4 * 2;
    const int2 slices{static_cast<int>(box.z.begin) - z, static_cast<int>(box.z.end) - z};
    const Index slice = task.slab.x.size() * task.slab.y.size();
#pragma unroll
    for (int column = 0; column < 2 * kPatches; ++column) {
      const int2 corner = corner_of(thread / 32, column / 2);
      const int x = brick.x + corner.x + thread / 4 % 4;
      const int y = brick.y + corner.y + thread % 32 / 16 + column % 2 * 2;
      const bool inside =
          x < static_cast<int>(box.x.end) && y < static_cast<int>(box.y.end) && task.mask.contains(x, y);
      const Index first = task.slab.offset(x, y, z);
#pragma unroll
      for (int k = 0; k < 2 * kEights; ++k) {
        const int above = k / 2 * kChunk + k % 2;
        if (inside && above >= slices.x && above < slices.y)
          use(sums[column / 2][k / 2][column % 2 * 2 + k % 2], first + above * slice);
      }
    }
  }

  static __device__ void add_views(const StripTask& task, int2 views, int slice, int group, int warp, bool is_live,
                                   Shared& shared, Sums& sums) {
    const UprightViews& upright = task.upright;
    const int lane = threadIdx.x % 32;
    const unsigned strips = cuda::shared_address(&shared + 1);
    const uint4* texels =
        static_cast<const uint4*>(upright.texels) + (slice - upright.first_slice) / kChunk * upright.chunks;
    const auto fetch_round = [&](int first, int side) {
      const int slot = min(first + warp, views.y - 1);
      fetch(task, shared.shadows[slot], texels + Index{slot * upright.rows} * upright.chunks, first + warp < views.y,
            strips + (side * kRound + warp) * task.strip_bytes);
    };
    const Lane own = Lane::of(lane, 0, 0);
    const int own_view = cuda::kept(lane / 8 % 2);
    const unsigned rows =
        cuda::kept(strips + own_view * task.strip_bytes + (lane / 16 * task.shape.columns + lane % 8) * sizeof(uint4));
    Notes& notes = shared.notes[warp];
    unsigned unusual = 0;
    fetch_round(views.x, 0);
#pragma unroll 1
    for (int first = views.x, side = 0; first < views.y; first += kRound, side ^= 1) {
      const int noted = (first - views.x) & 31;
      if (noted == 0) {
        __syncwarp();
        unusual = describe(task, shared.shadows[min(first + lane, views.y - 1)], first + lane, warp, notes);
      }
      cuda::await_copies<0>();
      cuda::synchronise<kGroupThreads>(
          group);  // this round's strips are whole, and nobody reads the last one's any more
      if (first + kRound < views.y) fetch_round(first + kRound, side ^ 1);
      if (!is_live) continue;
      const Patches* patches = &notes.patches[noted + own_view];
      const auto rows_of = [&](int view) { return rows + (side * kRound + view) * task.strip_bytes; };
      if ((unusual >> noted & ((1U << kRound) - 1)) == 0) {
#pragma unroll
        for (int view = 0; view < kRound; view += 2)
          add_window(sums, notes, noted + view, own, patches[view].offsets, rows_of(view));
      } else {
#pragma unroll 1
        for (int view = 0; view < kRound; view += 2)
          add_pair(sums, notes, noted + view, own, patches[view].offsets, rows_of(view));
      }
    }
  }

  static __device__ void sum(const StripTask& task, const Box& box, Range seeing) {
    const int group = cuda::uniform(threadIdx.x / kGroupThreads);
    const int warp = cuda::uniform(threadIdx.x / 32 % kLevelWarps);
    if (group >= task.shape.groups) return;
    const int group_bytes = sizeof(Shared) + 2 * kRound * task.strip_bytes;
    Shared& shared = *reinterpret_cast<Shared*>(&cuda::shared_memory<char>() + group * group_bytes);
    const int3 brick = brick_of(task, box, group);
    const int2 pairs = pairs_to_sum(task, seeing);
    const int2 views{2 * pairs.x, min(2 * pairs.y, task.view_count)};
    if (!holds_voxels(task, box, brick.x, brick.y, kLevelSide, kLevelSide) || views.x >= views.y) return;

    Sums sums = {};
    const bool is_alone = task.upright.shares == 1;
    if (is_alone) for_each(task, box, sums, [&](float& sum, Index voxel) { sum = task.voxels[voxel]; });
    for (int slot = views.x + threadIdx.x % kGroupThreads; slot < views.y; slot += kGroupThreads)
      shared.shadows[slot] = shadow_of(task, task.views[slot], brick);
    cuda::synchronise<kGroupThreads>(group);
    const int exponent = (__float_as_int(task.upright.unit) >> 23) - 127;
    scale(sums, -exponent);
    const int2 corner = corner_of(warp, 0);
    const bool is_live =
        holds_voxels(task, box, brick.x + corner.x, brick.y + corner.y, 4 * kPatchSide, 2 * kPatchSide);
    add_views(task, views, brick.z, group, warp, cuda::uniform(is_live), shared, sums);
    scale(sums, exponent);
    if (is_alone)
      return for_each(task, box, sums,
                      [&](float sum, Index voxel) { cuda::write_voxel<Writes::partitioned>(task, voxel, sum); });
    for_each(task, box, sums, [&](float sum, Index voxel) { cuda::write_voxel<Writes::atomic>(task, voxel, sum); });
  }
};

}  // namespace tomonest::strips
