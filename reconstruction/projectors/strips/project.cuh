#pragma once

#include "reconstruction/projectors/strips/pillar_view.cuh"

// The forward projection on tensor cores. docs/sampling.md explains the method.
namespace tomonest::strips {

/// A thread block keeps `kPillars` pillars, side by side along x. Its warps take different views, so none waits for
/// another.
///
/// Two blocks of one pillar would do as well as one of two, but a child grid gets only one such block on a
/// multiprocessor.
template <int kPillars>
struct ProjectingGrid {
  /// As many as have registers enough.
  static constexpr int kWarps = 24;
  static constexpr int kThreads = 32 * kWarps;
  static constexpr int kPillarThreads = kThreads / kPillars;
  static constexpr int kResident = 1;
  /// A matrix product has 16 rows, each with a run of samples. Being odd, the run puts their loads in different banks.
  static constexpr int kSampleRun = kStripSamples / 16;
  /// A pillar's slices, with zeros around them.
  static constexpr int kSlices = kExtraSamples + kStripSamples + 1;

  struct Voxels {
    /// For each patch and each half of its voxel columns, eight half floats in each slice.
    uint4 slices[kPillarPatches][2][kSlices];
    /// A bit for each patch that is not all zero.
    unsigned patches;
    PillarView views[kMostPillarViews];
  };
  /// What a warp keeps of a PatchView. `offset` leads from the pillar's voxels to the first slice that it loads.
  struct alignas(16) Note {
    __half2 centres, shape;
    unsigned offset;
  };
  /// One chunk of a strip, by pair of columns. The padding puts a warp's stores in different banks.
  static constexpr int kChunkPitch = kStripSamples + 8;
  using Chunk = __half2[kChunk / 2][kChunkPitch];
  struct Shared {
    Voxels pillars[kPillars];
    Note notes[kWarps][kPillarPatches];
    Chunk chunks[kWarps];
    /// How many of the block's strips the warps have taken.
    unsigned taken;
  };
  static constexpr int kSharedBytes = sizeof(Shared);
  static_assert(kSharedBytes <= kPairSharedBytes[kPillars - 1]);

  /// A lane's part of a chunk: for each place in a run, two columns of two samples.
  using Sums = float[kSampleRun][4];

  static constexpr CellShape cell() { return {256, 256, 1}; }
  static __host__ __device__ dim3 blocks(const ProjectionTask& /*task*/, const Box& box) {
    return Pillar::blocks(box, kPillars);
  }

  /// A thread copies four voxels along x, through some of the slices.
  static __device__ void load(const ProjectionTask& task, const Pillar& pillar, Voxels& voxels) {
    constexpr int kPerSlice = kPillarSide * kPillarSide / kPatchSide;
    const int along = threadIdx.x % (kPillarSide / kPatchSide);
    const int down = threadIdx.x % kPerSlice / (kPillarSide / kPatchSide);
    const int x = pillar.corner.x + along * kPatchSide;
    const int y = pillar.corner.y + down;
    // Loads have no condition, so that many are under way at once. What lies outside is read at the edge, times zero.
    float scales[kPatchSide];
    int offsets[kPatchSide];
#pragma unroll
    for (int i = 0; i < kPatchSide; ++i) {
      scales[i] = x + i < task.size[0] && y < task.size[1] && task.mask.contains(x + i, y) ? task.scale : 0;
      offsets[i] = min(y, task.size[1] - 1) * task.size[0] + min(x + i, task.size[0] - 1);
    }
    const Index slice = Index{task.size[0]} * task.size[1];
    const float* first = task.voxels + pillar.offset(task);
    const int patch = down / kPatchSide * kPatchSide + along;
    uint2* column = reinterpret_cast<uint2*>(voxels.slices[patch][down / 2 % 2]) + down % 2;
    constexpr int kApart = kPillarThreads / kPerSlice;
    constexpr int kEach = ceil_div(kMostPillarDepth, kApart);
    const int lowest = threadIdx.x % kPillarThreads / kPerSlice;
    float values[kEach][kPatchSide];
#pragma unroll
    for (int k = 0; k < kEach; ++k) {
      const float* in_slice = first + min(lowest + k * kApart, pillar.slices - 1) * slice;
#pragma unroll
      for (int i = 0; i < kPatchSide; ++i) values[k][i] = __ldg(in_slice + offsets[i]);
    }
#pragma unroll 1
    for (int k = lowest; k < kSlices - kEach * kApart; k += kApart)
      column[2 * (k < kExtraSamples ? k : k + kEach * kApart)] = {};
    unsigned any = 0;
#pragma unroll
    for (int k = 0; k < kEach; ++k) {
      const int z = lowest + k * kApart;
      const auto pair = [&](int i) {
        const __half2 both = __floats2half2_rn(scales[i] * values[k][i], scales[i + 1] * values[k][i + 1]);
        return z < pillar.slices ? cuda::bits_of(both) : 0;
      };
      column[2 * (kExtraSamples + z)] = {pair(0), pair(2)};
      any |= pair(0) | pair(2);
    }
    if (any != 0) atomicOr(&voxels.patches, 1U << patch);
  }

  /// A lane holds the weights of two neighbouring voxel columns, and of those two rows on, for one column of a chunk.
  struct Slopes {
    __half2 across[2], rises[2];

    __device__ explicit Slopes(const PatchView& view) {
      const int lane = threadIdx.x % 32;
      const int x = lane % 2 * 2;
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const int y = lane / 2 % 2 + 2 * i;
        across[i] = __floats2half2_rn(view.across_at(x, y, lane / 4), view.across_at(x + 1, y, lane / 4));
        rises[i] = __floats2half2_rn(view.rise_at(x, y), view.rise_at(x + 1, y));
      }
    }
  };

  /// Adds the `patches` that start in one chunk to it, and those that are also among `two_chunks` to the next. A patch
  /// takes one matrix product for each of the two samples that a slice reaches. `voxels` is the address of the lane's
  /// row of the first patch.
  static __device__ void add_patches(unsigned patches, unsigned two_chunks, const Note* notes, const Slopes& slopes,
                                     unsigned voxels, Sums& own, Sums& next) {
#pragma unroll 1
    while (patches != 0) {
      const int patch = 31 - __clz(patches);
      patches ^= 1U << patch;
      const Note note = notes[patch];
      uint4 slices[kSampleRun + 1];
#pragma unroll
      for (int i = 0; i <= kSampleRun; ++i) slices[i] = cuda::load_matrix(voxels + note.offset + i * sizeof(uint4));
      const __half2 heights[2] = {slopes.rises[0] + __low2half2(note.shape), slopes.rises[1] + __low2half2(note.shape)};
      const auto add = [&](Sums& sums, __half2 centre) {
        const __half2 tents[2] = {tent_of(slopes.across[0], centre, __high2half2(note.shape)),
                                  tent_of(slopes.across[1], centre, __high2half2(note.shape))};
#pragma unroll
        for (int i = 0; i < kSampleRun; ++i)
          cuda::multiply_add(sums[i], slices[i], next_weight(heights[0], tents[0]), next_weight(heights[1], tents[1]));
#pragma unroll
        for (int i = 0; i < kSampleRun; ++i)
          cuda::multiply_add(sums[i], slices[i + 1], own_weight(heights[0], tents[0]),
                             own_weight(heights[1], tents[1]));
      };
      add(own, __low2half2(note.centres));
      if ((two_chunks & 1U << patch) != 0) add(next, __high2half2(note.centres));
    }
  }

  /// Stores a finished chunk, and clears its sums.
  static __device__ void store_chunk(Sums& sums, Chunk& chunk) {
    const int lane = threadIdx.x % 32;
    __syncwarp();
#pragma unroll
    for (int i = 0; i < kSampleRun; ++i) {
      __half2* to = &chunk[lane % 4][lane / 4 * kSampleRun + i];
      to[0] = __floats2half2_rn(sums[i][0], sums[i][1]);
      to[kStripSamples / 2] = __floats2half2_rn(sums[i][2], sums[i][3]);
      for (float& sum : sums[i]) sum = 0;
    }
    __syncwarp();
  }

  /// Interpolates the chunk's pairs of columns from `begin` to `end` at the texel rows, and adds them to the window as
  /// integers, whose sum has no order. `window` starts at the chunk's first pair.
  static __device__ void add_chunk(const ProjectionTask& task, const StripRows& rows, const Chunk& chunk, int begin,
                                   int end, int2* window) {
    constexpr unsigned long long kBothWhole = cuda::kWholeBits * 0x100000001ULL;
    // Three rows a lane are enough for most strips. Those beyond the end add the chunk's padding, which is zero.
    constexpr int kRows = kSpareSums / 32;
    int row = rows.first + threadIdx.x % 32;
#pragma unroll 1
    do {
      const __half2* below[kRows];
      __half2 shares[kRows];
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        const int place =
            row + 32 * i < rows.end ? rows.place(row) + 32 * i * rows.step : kStripSamples << StripRows::kPoint;
        below[i] = &chunk[begin][place >> StripRows::kPoint];
        // The 8 bits after the point, behind the byte 0x44, make a half float in [4, 5).
        shares[i] = cuda::halves_of(__byte_perm(place, 0x44, 0x4141)) - __float2half2_rn(4);
      }
      auto* out = reinterpret_cast<unsigned long long*>(window + (begin * task.rows + row));
#pragma unroll
      for (int pair = 0; pair < kChunk / 2; ++pair, out += task.rows) {
        if (begin + pair >= end) break;
        unsigned long long amounts[kRows];
#pragma unroll
        for (int i = 0; i < kRows; ++i) {
          const __half2* from = below[i] + pair * kChunkPitch;
          const float2 values = __half22float2(__hfma2(shares[i], from[1] - from[0], from[0]));
          const auto whole = [&](float value) -> unsigned long long {
            return __float_as_uint(fmaf(value, task.gain, cuda::kWhole));
          };
          amounts[i] = (whole(values.y) << 32 | whole(values.x)) - kBothWhole;
        }
#pragma unroll
        for (int i = 0; i < kRows; ++i) {
          if (i + 1 < kRows || row + 32 * i < rows.end) cuda::add_globally(out + 32 * i, amounts[i]);
        }
      }
      row += 32 * kRows;
    } while (__any_sync(cuda::kWholeWarp, row < rows.end));
  }

  static __device__ void add_view(const ProjectionTask& task, const Voxels& voxels, int number, Note* notes,
                                  Chunk& chunk) {
    const PillarView& view = voxels.views[number];
    if (__all_sync(cuda::kWholeWarp, view.rows.empty())) return;
    const PatchView patch(task, view);
    if (patch.end == 0) return;
    const int lane = threadIdx.x % 32;
    if (lane < kPillarPatches) {
      notes[lane].centres = patch.centres;
      notes[lane].shape = patch.shape;
      notes[lane].offset = (lane * 2 * kSlices + kExtraSamples - 1 - patch.lift) * sizeof(uint4);
    }
    __syncwarp();
    const int first_chunk = patch.first / unsigned{kChunk};
    const unsigned two_chunks = __ballot_sync(cuda::kWholeWarp, patch.last / unsigned{kChunk} > first_chunk);
    const int own_chunk = (voxels.patches >> lane & 1) != 0 ? first_chunk : -1;
    const Slopes slopes(patch);
    const unsigned address = cuda::shared_address(&voxels.slices[0][lane / 16][lane % 16 * kSampleRun]);
    int2* window = task.sums + (Index{number} * (task.columns / 2) + patch.first_column / 2) * task.rows;

    // Only two chunks are open at a time, which leaves registers for more warps.
    Sums even = {};
    Sums odd = {};
    const auto sum_chunk = [&](int i, Sums& own, Sums& next) {
      add_patches(__ballot_sync(cuda::kWholeWarp, own_chunk == i), two_chunks, notes, slopes, address, own, next);
      store_chunk(own, chunk);
      const int pair = i * kChunk / 2;
      add_chunk(task, StripRows(view.rows), chunk, max((patch.begin >> 1) - pair, 0),
                min(((patch.end + 1) >> 1) - pair, kChunk / 2), window + pair * task.rows);
      return (i + 1) * kChunk < patch.end;
    };
#pragma unroll 1
    for (int i = 0; sum_chunk(i, even, odd) && sum_chunk(i + 1, odd, even);) i += 2;
  }

  /// It takes all of the task's views.
  static __device__ void sum(const ProjectionTask& task, const Box& box, Range /*views*/) {
    Shared& shared = cuda::shared_memory<Shared>();
    if (threadIdx.x < kPillars) shared.pillars[threadIdx.x].patches = 0;
    if (threadIdx.x == 0) shared.taken = 0;
    __syncthreads();
    Voxels& loaded = shared.pillars[threadIdx.x / kPillarThreads];
    const Pillar pillar(task, box, threadIdx.x / kPillarThreads, kPillars);
    static_assert(kPillarThreads >= kMostPillarViews);
    if (const int view = threadIdx.x % kPillarThreads; view < task.view_count)
      loaded.views[view] = PillarView(task, pillar, view);
    if (task.mask.touches(pillar.columns(), pillar.lines())) load(task, pillar, loaded);
    __syncthreads();

    const int warp = cuda::uniform(threadIdx.x / 32);
    shared.chunks[warp][threadIdx.x % 32 / 8][kStripSamples + threadIdx.x % 8] = {};
    while (true) {
      const unsigned strip = cuda::uniform(threadIdx.x % 32 == 0 ? atomicInc(&shared.taken, ~0U) : 0);
      if (strip >= kPillars * task.view_count) return;
      const Voxels& voxels = shared.pillars[strip % kPillars];
      if (__any_sync(cuda::kWholeWarp, voxels.patches != 0))
        add_view(task, voxels, strip / kPillars, shared.notes[warp], shared.chunks[warp]);
    }
  }
};

}  // namespace tomonest::strips
