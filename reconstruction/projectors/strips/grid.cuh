#pragma once

#include "reconstruction/projectors/strips/sums.cuh"

namespace tomonest::strips {

/// The pairs of a batch's views that one of the thread blocks of a voxel sums. A view has the same partner in any
/// batch.
__device__ inline int2 pairs_to_sum(const StripTask& task, Range views) {
  const auto first = static_cast<int>(views.begin / 2);
  const auto pairs = static_cast<int>(ceil_div(views.end, 2)) - first;
  const int share = blockIdx.z % task.upright.shares;
  return {first + pairs * share / task.upright.shares, first + pairs * (share + 1) / task.upright.shares};
}

/// One for each brick of the box, or each few, and for each share of its views.
__host__ __device__ inline dim3 blocks_of(const StripTask& task, const Box& box, int bricks_along_y = 1) {
  const Box bricks = Tiling(box, task.shape.brick()).cells();
  return dim3(bricks.x.size(), ceil_div(bricks.y.size(), bricks_along_y), bricks.z.size() * task.upright.shares);
}

/// Of this thread block's brick.
__device__ inline int3 first_voxel(const StripTask& task, const Box& box, int width, int height, int depth) {
  return {static_cast<int>(static_cast<unsigned>(box.x.begin) / width + blockIdx.x) * width,
          static_cast<int>(static_cast<unsigned>(box.y.begin) / height + blockIdx.y) * height,
          static_cast<int>(static_cast<unsigned>(box.z.begin) / depth + blockIdx.z / task.upright.shares) * depth};
}

/// The grid that sums a box from strips: a tile as a child, or the whole slab as the flat kernel.
/// A thread block owns one brick, and has a multiprocessor to itself.
///
/// Strips pass through a ring of stages, each for a pair of views. The warps take turns to fetch them, and wait only
/// for the stage that they need. So while one fetches or describes, the others keep the tensor cores busy.
template <Form kForm, int kRun>
struct StripGrid {
  static constexpr int kThreads = 32 * kWarps;
  static constexpr int kResident = 1;
  static constexpr int kRows = rows_per_slice(kForm);
  static constexpr int kDepth = 8 * kRun;
  /// The warps that share the fetch of a strip. A large one would keep a single warp from its sums for too long.
  static constexpr int kFetchers = kForm == Form::fine ? 3 : 1;

  struct Stage {
    cuda::PhasedBarrier filled, emptied;
  };

  /// The ring follows it.
  struct Shared {
    Cut cuts[kMostBatch];
    Lane lanes[32];
    Stage stages[kMostStages];
    /// On a helix, through the patches' centres.
    HelixColumn columns[kWarps][kWarpPatches];
    /// As in WarpPlace.
    unsigned live[kWarps];
    Notes<kForm> notes[kWarps];
  };
  static_assert(sizeof(Shared) == tables_bytes(kForm) + notes_bytes(kForm) && kMostBatch <= kThreads);

  static constexpr CellShape cell() { return Shape{.form = kForm, .run = kRun}.tile(); }
  static __host__ __device__ dim3 blocks(const StripTask& task, const Box& box) { return blocks_of(task, box); }
  static __host__ __device__ int shared_bytes(const StripTask& task) { return task.shape.shared_bytes(); }

  static __device__ char* ring_of(Shared& shared) { return reinterpret_cast<char*>(&shared + 1); }

  /// From the first pair that has a strip to the last.
  static __device__ int2 pairs_seen(const Shared& shared) {
    int2 pairs{kMostBatch, 0};
    for (int slot = threadIdx.x % 32; slot < kMostBatch; slot += 32) {
      if (shared.cuts[slot].rows > 0) pairs = {min(pairs.x, slot / 2), slot / 2 + 1};
    }
    return {cuda::least_in_warp(pairs.x), cuda::most_in_warp(pairs.y)};
  }

  /// The warp fetches its part of a view of `pair`, once all have done with what the stage held.
  static __device__ void fill(const StripTask& task, Shared& shared, int warp, int pair, int stage, unsigned lap) {
    const int slot = 2 * pair + warp % 2;
    shared.stages[stage].emptied.await(lap ^ 1);
    fetch<kRows, kFetchers>(task, shared.cuts[slot], slot, warp / 2 % kFetchers,
                            cuda::shared_address(ring_of(shared)) + (2 * stage + warp % 2) * task.strip_bytes);
    shared.stages[stage].filled.arrive_after_copies();
  }

  static __device__ void describe_from(const StripTask& task, const Box& box, int pair, Shared& shared, int warp) {
    const unsigned lane = cuda::fresh_thread() % 32;
    const int3 brick = first_voxel(task, box, kBrickX, kBrickY, kDepth);
    const int3 corner = corner_of(brick, warp);
    constexpr float kToCentre = (kPatchSide - 1) / 2.0F;
    const WarpPlace place{
        .centre = {static_cast<float>(corner.x) + kToCentre - task.middle.x,
                   static_cast<float>(corner.y) + kToCentre - task.middle.y, Brick(task, brick, kDepth).centre.z},
        .live = shared.live[warp]};
    const int slot = 2 * pair + lane;
    Cut cut = slot < kMostBatch ? read(shared.cuts[slot]) : Cut{};
    if constexpr (kForm == Form::helical) {
      const float first_slice = static_cast<float>(brick.z) - task.middle.z;
      if (!describe_helix<kRun>(task, shared.columns[warp], first_slice, slot, shared.notes[warp])) cut.rows = 0;
    }
    describe<kForm>(task, place, slot, cut, shared.notes[warp].pairs[lane / 2]);
  }

  static __device__ void add_views(const StripTask& task, const Box& box, int2 pairs, Shared& shared,
                                   Sums<kForm, kRun>& sums) {
    constexpr int kTeams = kWarps / 2 / kFetchers;
    const int warp = cuda::uniform(threadIdx.x / 32);
    const unsigned lane = cuda::kept(threadIdx.x % 32);
    const int stages = task.shape.stages;
    const int lead = stages / 2;
    // The pair at which this warp next fetches.
    int turn = pairs.x + warp / 2 / kFetchers - lead;
#pragma unroll 1
    for (; turn < pairs.x; turn += kTeams) {
      if (turn + lead < pairs.y) fill(task, shared, warp, turn + lead, turn + lead - pairs.x, 0);
    }
    int stage = 0;
    unsigned lap = 0;
    // A scheduler's three warps describe at different times.
    int end = pairs.x - warp / 4 * (kDescribed / 3);
#pragma unroll 1
    for (int pair = pairs.x; pair < pairs.y;) {
      __syncwarp();
      describe_from(task, box, pair, shared, warp);
      __syncwarp();
      end = min(end + kDescribed, pairs.y);
#pragma unroll 1
      for (int noted = 0; pair < end; ++pair, ++noted) {
        if (pair == turn) {
          const bool wraps = stage + lead >= stages;
          if (pair + lead < pairs.y)
            fill(task, shared, warp, pair + lead, stage + lead - (wraps ? stages : 0), lap ^ wraps);
          turn += kTeams;
        }
        const __half2* shares = nullptr;
        if constexpr (kForm == Form::helical) shares = &shared.notes[warp].shares[noted][lane / 4 / runs_weighed(kRun)];
        sums.add(task, shared.lanes[lane], shared.notes[warp].pairs[noted], shares, 2 * stage * task.strip_bytes,
                 [&] { shared.stages[stage].filled.await(lap); });
        shared.stages[stage].emptied.arrive();
        if (++stage == stages) {
          stage = 0;
          lap ^= 1;
        }
      }
    }
  }

  static __device__ void prepare(const StripTask& task, const Box& box, int2 pairs, int3 brick, Shared& shared) {
    const int thread = threadIdx.x;
    const int warp = thread / 32;
    const int lane = thread % 32;
    if (thread < kMostBatch) {
      const bool wanted = thread >= 2 * pairs.x && thread < min(2 * pairs.y, task.view_count);
      shared.cuts[thread] = wanted ? cut_of<kRows>(task, Brick(task, brick, kDepth), thread) : Cut{};
    }
    if (warp == kWarps - 1) {
      shared.lanes[lane] = Lane::of(lane, cuda::shared_address(ring_of(shared)), kRun * task.lines[1]);
      if (lane < kMostStages) {
        shared.stages[lane].filled.start(2 * 32 * kFetchers);
        shared.stages[lane].emptied.start(kThreads);
      }
    }
    const int3 corner = corner_of(brick, warp);
    const int x = corner.x + lane * kPatchSide;
    const unsigned live =
        __ballot_sync(kWholeWarp, lane < kWarpPatches && holds_voxels(task, box, x, corner.y, kPatchSide, kPatchSide));
    if (lane == 0) shared.live[warp] = live;
    if constexpr (kForm == Form::helical) {
      constexpr float kToCentre = (kPatchSide - 1) / 2.0F;
      const float2 centre{static_cast<float>(x) + kToCentre - task.middle.x,
                          static_cast<float>(corner.y) + kToCentre - task.middle.y};
      if (lane < kWarpPatches) shared.columns[warp][lane] = task.helix.column_of(centre.x, centre.y);
    }
  }

  static __device__ void sum(const StripTask& task, const Box& box, Range views) {
    Shared& shared = cuda::shared_memory<Shared>();
    const int3 brick = first_voxel(task, box, kBrickX, kBrickY, kDepth);
    if (!holds_voxels(task, box, brick.x, brick.y, kBrickX, kBrickY)) return;
    prepare(task, box, pairs_to_sum(task, views), brick, shared);
    __syncthreads();
    const int2 pairs = pairs_seen(shared);
    if (pairs.x >= pairs.y) return;

    auto* layers = reinterpret_cast<Layer(*)[2]>(shared.notes);
    Sums<kForm, kRun> sums;
    sums.load({task, box, brick}, task.upright.unit, layers[threadIdx.x / 32]);
    __syncthreads();
    // A window reads beyond what was copied. Its weights are zero there, so any finite value will do.
    auto* chunks = reinterpret_cast<uint4*>(ring_of(shared));
    const int chunk_count = 2 * task.shape.stages * task.strip_bytes / int{sizeof(uint4)};
#pragma unroll 1
    for (int i = threadIdx.x; i < chunk_count; i += kThreads) chunks[i] = {};
    __syncthreads();
    add_views(task, box, pairs, shared, sums);
    __syncthreads();
    sums.store({task, box, first_voxel(task, box, kBrickX, kBrickY, kDepth)}, task.upright.unit,
               layers[cuda::fresh_thread() / 32][0]);
  }
};

}  // namespace tomonest::strips
