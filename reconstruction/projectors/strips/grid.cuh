#pragma once

#include "reconstruction/projectors/strips/sums.cuh"

namespace tomonest::strips {

/// The grid that sums a box from strips: a tile as a child, or the whole slab as the flat kernel.
/// A thread block owns one brick, and has a multiprocessor to itself.
template <int kShape>
struct StripGrid {
  static constexpr Shape kRoom = kShapes[kShape];
  static constexpr int kThreads = 32 * kWarps;
  static constexpr int kResident = 1;
  static constexpr int kSharedBytes = kRoom.shared_bytes();

  struct Shared {
    union {
      /// Those of an even round, and of an odd one.
      uint4 strips[2][kRound][kRoom.strip_bytes() / sizeof(uint4)];
      Layer layers[kWarps][2];
    };
    Notes notes[kWarps];
    Lane lanes[32];
  };
  static_assert(sizeof(Shared) == kSharedBytes);

  static constexpr CellShape cell() { return kShapes[kShape].tile(); }

  static __host__ __device__ dim3 blocks(const StripTask& task, const Box& box) {
    constexpr int kDepth = kRoom.depth();
    const Box bricks = Tiling(box, {kBrickX, kBrickY, kDepth}).cells();
    return dim3(bricks.x.size(), bricks.y.size(), bricks.z.size() * task.upright.shares);
  }

  /// Starts this thread's copies for a round. Eight threads take a row of a strip.
  static __device__ void fetch(const UprightViews& upright, const Cut& noted, uint4* strips) {
    constexpr int kPitch = kRoom.columns / kChunk;
    constexpr int kRowsAtOnce = kThreads / kRound / 8;
    const Cut cut = read(noted);
    const unsigned thread = cuda::fresh_thread();
    const int first_row = thread / 32 / kRound * 4 + thread % 32 / 8;
    unsigned to = cuda::shared_address(strips + (thread / 32 % kRound * kRoom.rows + first_row) * kPitch + thread % 8);
#pragma unroll 1
    for (int along = 0; along < cut.chunks; along += 8, to += 8 * sizeof(uint4)) {
      const int chunk = cut.first_chunk + along + thread % 8;
      const int rows = chunk < cut.first_chunk + cut.chunks ? cut.rows - first_row : 0;
      const unsigned height = static_cast<unsigned>(chunk) < upright.chunks ? upright.rows : 0;
      const char* column = reinterpret_cast<const char*>(static_cast<const uint4*>(upright.texels) + chunk) +
                           Index{cut.rows_before} * upright.row_bytes;
#pragma unroll
      for (int down = 0; down < kRoom.rows; down += kRowsAtOnce) {
        const int row = (cut.first_row + first_row * cut.row_step + down * cut.row_step) >> kRowBits;
        cuda::start_copy(to + down * kPitch * sizeof(uint4), column + Index{row} * upright.row_bytes, down < rows,
                         static_cast<unsigned>(row) < height);
      }
    }
  }

  /// Past the last view, a round has no strips and no taps.
  static __device__ void add_views(const StripTask& task, Shared& shared, Sums<kShape>& sums) {
    constexpr unsigned kPairs = kRound / 2;
    Notes& notes = shared.notes[threadIdx.x / 32];
    describe_cuts<kShape>(task, 0, notes);
    __syncwarp();
    fetch(task.upright, notes.cuts[0], shared.strips[0][0]);
#pragma unroll 1
    for (unsigned first = 0; notes.first_view + 2 * first < notes.end_view; first += kDescribed) {
      __syncwarp();
      describe_cuts<kShape>(task, first + kPairs, notes);
      describe_patches<kShape>(task, first, notes);
      const unsigned rounds =
          min(kDescribed / kPairs, (notes.end_view - notes.first_view - 2 * first + kRound - 1) / kRound);
#pragma unroll 1
      for (unsigned round = 0; round < rounds; ++round) {
        cuda::await_copies<0>();
        __syncthreads();  // this round's strips are whole, and nobody reads the last one's any more
        fetch(task.upright, notes.cuts[round], shared.strips[1 - round % 2][0]);
#pragma unroll 1
        for (unsigned pair = 0; pair < kPairs; ++pair) {
          sums.add(shared.lanes[threadIdx.x % 32], notes.slopes[round * kPairs + pair],
                   notes.patches[round * kPairs + pair],
                   reinterpret_cast<const char*>(shared.strips[round % 2][2 * pair]));
        }
      }
    }
    cuda::await_copies<0>();
  }

  static __device__ void note_place(const StripTask& task, const Box& box, Range views, int3 brick, Notes& notes) {
    const int3 corner = corner_of(brick, threadIdx.x / 32);
    const int lane = threadIdx.x % 32;
    const bool live =
        lane < kWarpPatches && holds_voxels(task, box, corner.x + lane * kPatchSide, corner.y, kPatchSide, kPatchSide);
    const unsigned all_live = __ballot_sync(kWholeWarp, live);
    if (lane != 0) return;
    constexpr float kToCentre = (kPatchSide - 1) / 2.0F;
    notes.brick = Brick(task, brick, kRoom.depth());
    notes.first_centre = {static_cast<float>(corner.x) + kToCentre - task.middle.x,
                          static_cast<float>(corner.y) + kToCentre - task.middle.y};
    notes.live = all_live;
    const auto first_pair = static_cast<int>(views.begin / 2);
    const auto pairs = static_cast<int>(ceil_div(views.end, 2)) - first_pair;
    const int share = blockIdx.z % task.upright.shares;
    notes.first_view = 2 * (first_pair + pairs * share / task.upright.shares);
    notes.end_view = min(2 * (first_pair + pairs * (share + 1) / task.upright.shares), task.view_count);
  }

  static __device__ int3 first_voxel(const StripTask& task, const Box& box) {
    constexpr int kDepth = kRoom.depth();
    return {static_cast<int>(static_cast<unsigned>(box.x.begin) / kBrickX + blockIdx.x) * kBrickX,
            static_cast<int>(static_cast<unsigned>(box.y.begin) / kBrickY + blockIdx.y) * kBrickY,
            static_cast<int>(static_cast<unsigned>(box.z.begin) / kDepth + blockIdx.z / task.upright.shares) * kDepth};
  }

  static __device__ void sum(const StripTask& task, const Box& box, Range views) {
    extern __shared__ float4 shared_words[];
    Shared& shared = *reinterpret_cast<Shared*>(shared_words);
    const int3 brick = first_voxel(task, box);
    if (!holds_voxels(task, box, brick.x, brick.y, kBrickX, kBrickY)) return;
    const int warp = threadIdx.x / 32;
    note_place(task, box, views, brick, shared.notes[warp]);
    if (warp == 0) shared.lanes[threadIdx.x] = Lane::of(threadIdx.x, kRoom.run * kRoom.columns);

    Sums<kShape> sums;
    sums.load({task, box, brick}, task.upright.unit, shared.layers[warp]);
    __syncthreads();
    // A window reads beyond what was copied. Its weights are zero there, so any finite value will do.
    auto* chunks = reinterpret_cast<uint4*>(shared.strips);
#pragma unroll 1
    for (int i = threadIdx.x; i < sizeof(shared.strips) / sizeof(uint4); i += kThreads) chunks[i] = {};
    __syncthreads();
    if (shared.notes[warp].first_view < shared.notes[warp].end_view) add_views(task, shared, sums);
    __syncthreads();
    sums.store({task, box, brick}, task.upright.unit, shared.layers[cuda::fresh_thread() / 32][0]);
  }
};

}  // namespace tomonest::strips
