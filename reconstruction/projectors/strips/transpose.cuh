#pragma once

#include "reconstruction/projectors/strips/pillar_view.cuh"

// The transpose of the forward projection, on tensor cores. docs/sampling.md explains the method.
namespace tomonest::strips {

/// A group of warps keeps a pillar's sums in its registers, two patches to a warp. In each round, `kRound` of them make
/// one view's strip each, and then all add those strips. A thread block has two groups, so that one sums while the
/// other waits for its texels.
template <int kRound>
struct TransposingGrid {
  static constexpr int kGroups = 2;
  static constexpr int kGroupWarps = kPillarPatches / 2;
  static constexpr int kGroupThreads = 32 * kGroupWarps;
  static constexpr int kThreads = kGroups * kGroupThreads;
  static constexpr int kResident = 1;
  /// A matrix product has 8 columns, each with a run of slices. That and a sample's chunks are odd in number, which
  /// puts a warp's loads in different banks.
  static constexpr int kSliceRun = kMostPillarDepth / 8;
  static constexpr int kSampleBytes = kStripChunks * sizeof(uint4);

  /// For one patch and one pair of a chunk's columns.
  struct alignas(8) Note {
    __half2 shape;
    __half centre;
    /// The bytes from the strip to that pair in the own sample of the patch's first slice.
    unsigned short offset;
  };
  struct alignas(16) TwoNotes {
    Note of[2];
  };
  /// A lane holds the weights of one voxel column, and of that two rows on, for two columns of a chunk.
  struct alignas(16) Slopes {
    __half2 across[2], rises[2];
  };
  struct View {
    uint4 strip[kStripSamples][kStripChunks];
    Slopes slopes[32];
    /// A product takes four pairs of columns, each from the patch's first chunk or from the next. The second notes are
    /// for the other four, which only a wide patch needs.
    TwoNotes notes[2][kGroupWarps][kChunk / 2];
  };
  static constexpr int kDescribedViews = 48;
  static_assert(kDescribedViews % kRound == 0);
  struct Group {
    PillarView described[kDescribedViews];
    View views[kRound];
    /// For each view: a bit for each patch that is wide, and `kSeen`.
    alignas(8) unsigned flags[kRound];
  };
  static constexpr unsigned kSeen = 1U << kPillarPatches;
  static constexpr int kSharedBytes = kGroups * sizeof(Group);
  static_assert(kSharedBytes <= kPairSharedBytes[kRound == kGroupWarps ? 1 : 0]);

  /// A lane's part of a patch: for each place in a run, two runs of two voxel columns.
  using Sums = float[kSliceRun][4];

  static constexpr CellShape cell() { return {256, 256, 1}; }
  static __host__ __device__ dim3 blocks(const TransposeTask& /*task*/, const Box& box) {
    return Pillar::blocks(box, kGroups);
  }

  /// The transpose of interpolating a strip at the texel rows, for its chunks from `begin` to `end`. A lane gathers the
  /// `kTaps` rows that may lie within one sample of its own. `texels` starts at the strip's first chunk.
  template <int kTaps>
  static __device__ void gather(const StripRows& rows, const uint4* texels, int window_rows, int begin, int end,
                                View& out) {
    const float per_step = reciprocal(static_cast<float>(rows.step));
    const int least = min(rows.first, window_rows - kTaps);
#pragma unroll 1
    for (int sample = threadIdx.x % 32; sample < kStripSamples; sample += 32) {
      const int from_first = ((sample - 1) << StripRows::kPoint) - rows.first_place;
      const int nearest = rows.first + __float2int_ru(static_cast<float>(from_first) * per_step);
      const int lowest = max(min(nearest, rows.end - kTaps), least);
      __half2 weights[kTaps];
#pragma unroll
      for (int tap = 0; tap < kTaps; ++tap) {
        const int apart =
            (rows.place(lowest + tap) - (sample << StripRows::kPoint)) >> (StripRows::kPoint - StripRows::kShareBits);
        weights[tap] =
            __float2half2_rn(__saturatef(1 - fabsf(static_cast<float>(apart)) / (1 << StripRows::kShareBits)));
      }
      const auto store = [&](const uint4(&values)[kTaps], uint4& to) {
        const auto sum = [&](unsigned uint4::*part) {
          __half2 total = __hmul2_rn(weights[kTaps - 1], cuda::halves_of(values[kTaps - 1].*part));
#pragma unroll
          for (int tap = 0; tap < kTaps - 1; ++tap)
            total = __hfma2(weights[tap], cuda::halves_of(values[tap].*part), total);
          return cuda::bits_of(total);
        };
        to = {sum(&uint4::x), sum(&uint4::y), sum(&uint4::z), sum(&uint4::w)};
      };
      const uint4* from = texels + (begin * window_rows + lowest);
      // Two chunks are under way at once.
#pragma unroll 1
      for (int chunk = begin; chunk < end; chunk += 2, from += 2 * window_rows) {
        const bool both = chunk + 1 < end;
        uint4 values[2][kTaps];
#pragma unroll
        for (int tap = 0; tap < kTaps; ++tap) values[0][tap] = __ldg(from + tap);
        if (both) {
#pragma unroll
          for (int tap = 0; tap < kTaps; ++tap) values[1][tap] = __ldg(from + window_rows + tap);
          store(values[0], out.strip[sample][chunk]);
          store(values[1], out.strip[sample][chunk + 1]);
        } else {
          store(values[0], out.strip[sample][chunk]);
        }
      }
    }
  }

  static __device__ void make_strip(const TransposeTask& task, const StripRows& rows, const PatchView& patch,
                                    int number, View& out) {
    const int begin = patch.begin / unsigned{kChunk};
    const int end = (patch.end + kChunk - 1) / unsigned{kChunk};
    // The chunks beside the window are zero.
    if (patch.first_column < 0 || patch.first_column + patch.end == task.columns) {
      for (int i = threadIdx.x % 32; i < kStripSamples * kStripChunks; i += 32) (&out.strip[0][0])[i] = {};
      __syncwarp();
    }
    const uint4* texels =
        task.texels + (Index{number} * (task.columns / kChunk) + patch.first_column / kChunk) * task.rows;
    const int step = cuda::least_in_warp(rows.step);
    constexpr int kTwoSamples = 2 << StripRows::kPoint;
    if (2 * step >= kTwoSamples) return gather<2>(rows, texels, task.rows, begin, end, out);
    if (3 * step >= kTwoSamples) return gather<3>(rows, texels, task.rows, begin, end, out);
    if (kMostRowTaps * step >= kTwoSamples) return gather<kMostRowTaps>(rows, texels, task.rows, begin, end, out);
    task.counters->misfit = 1;
  }

  /// The views from `first` on.
  static __device__ void describe(const TransposeTask& task, const Box& box, int first, Group& group) {
    const unsigned thread = cuda::fresh_thread();
    const int own = thread % kGroupThreads;
    if (own < min(kDescribedViews, task.view_count - first))
      group.described[own] = PillarView(task, Pillar(task, box, thread / kGroupThreads, kGroups), first + own);
  }

  /// For a view that the band lacks, or that does not see the pillar. From infinitely far, no tent reaches a column.
  static __device__ void blank_view(int slot, Group& group) {
    const int lane = threadIdx.x % 32;
    View& out = group.views[slot];
    const Note nowhere{.shape = __floats2half2_rn(0, 1), .centre = __float2half(INFINITY)};
    for (int other = 0; other < 2; ++other) out.notes[other][lane / 4][lane % 4] = {nowhere, nowhere};
    out.slopes[lane] = {};
    if (lane == 0) group.flags[slot] = 0;
  }

  /// One warp makes the strip of the band's view `number`, with all that the others need to add it.
  static __device__ void make_view(const TransposeTask& task, int number, int slot, Group& group) {
    if (number >= task.view_count) return blank_view(slot, group);
    const PillarView& view = group.described[number % unsigned{kDescribedViews}];
    if (__all_sync(cuda::kWholeWarp, view.rows.empty())) return blank_view(slot, group);
    const PatchView patch(task, view);
    if (patch.end == 0) return blank_view(slot, group);

    const int lane = cuda::fresh_thread() % 32;
    View& out = group.views[slot];
    const int first_chunk = patch.first / unsigned{kChunk};
    const bool two_chunks = patch.last / unsigned{kChunk} > first_chunk;
    const int first_pair = two_chunks ? patch.first % unsigned{kChunk} / 2 : 0;
    const bool wide = two_chunks && patch.last % unsigned{kChunk} / 2 >= first_pair;
    const int own = lane % kPillarPatches;
    const int offset = patch.lift * kSampleBytes + first_chunk * sizeof(uint4);
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int pair = lane / kPillarPatches * 2 + i;
      const Note in_first{patch.shape, __low2half(patch.centres), static_cast<unsigned short>(offset + 4 * pair)};
      const Note in_next{patch.shape, __high2half(patch.centres),
                         static_cast<unsigned short>(in_first.offset + sizeof(uint4))};
      const Note nowhere{patch.shape, __float2half(INFINITY), in_first.offset};
      out.notes[0][own / 2][pair].of[own % 2] = pair < first_pair ? in_next : in_first;
      out.notes[1][own / 2][pair].of[own % 2] = !wide ? nowhere : pair < first_pair ? in_first : in_next;
    }
    const unsigned all_wide = __ballot_sync(cuda::kWholeWarp, wide);
    if (lane == 0) group.flags[slot] = all_wide | kSeen;

    Slopes slopes;
    const int x = lane / 4 % kPatchSide;
    const int column = lane % 4 * 2;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int y = lane / 16 + 2 * i;
      slopes.across[i] = __floats2half2_rn(patch.across_at(x, y, column), patch.across_at(x, y, column + 1));
      slopes.rises[i] = __float2half2_rn(patch.rise_at(x, y));
    }
    out.slopes[lane] = slopes;
    const StripRows rows = view.rows;
    make_strip(task, rows, patch, number, out);
  }

  /// Adds two views to a patch: one matrix product for each of the two samples that a slice reaches. `strips` is the
  /// address of the lane's run in the first view.
  static __device__ void add_views(const Slopes (&slopes)[2], const Note (&notes)[2], const char* strips, Sums& sums) {
    __half2 own[4];
    __half2 next[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Note& note = notes[i / 2];
      const __half2 height = slopes[i / 2].rises[i % 2] + __low2half2(note.shape);
      const __half2 tent = tent_of(slopes[i / 2].across[i % 2], __half2half2(note.centre), __high2half2(note.shape));
      own[i] = own_weight(height, tent);
      next[i] = next_weight(height, tent);
    }
#pragma unroll
    for (int i = 0; i <= kSliceRun; ++i) {
      const uint2 values{
          *reinterpret_cast<const unsigned*>(strips + notes[0].offset + i * kSampleBytes),
          *reinterpret_cast<const unsigned*>(strips + sizeof(View) + notes[1].offset + i * kSampleBytes)};
      if (i < kSliceRun) cuda::multiply_add(sums[i], own, values);
      if (i > 0) cuda::multiply_add(sums[i - 1], next, values);
    }
  }

  static __device__ void add_round(const Group& group, int warp, Sums (&sums)[2]) {
    const int lane = cuda::fresh_thread() % 32;
    const unsigned own_flags = lane < kRound ? group.flags[lane] : 0;
    const unsigned seen = __ballot_sync(cuda::kWholeWarp, own_flags != 0);
    const unsigned wide[2] = {__ballot_sync(cuda::kWholeWarp, (own_flags >> 2 * warp & 1) != 0),
                              __ballot_sync(cuda::kWholeWarp, (own_flags >> 2 * warp & 2) != 0)};
#pragma unroll 1
    for (int slot = 0; slot < kRound; slot += 2) {
      if ((seen >> slot & 3) == 0) continue;
      const View* views = group.views + slot;
      const Slopes slopes[2] = {views[0].slopes[lane], views[1].slopes[lane]};
      const char* strips = reinterpret_cast<const char*>(views[0].strip[lane / 4 * kSliceRun]);
      // The compiler would load a note in several parts.
      const auto notes_of = [&](int view, int other) {
        const uint4 bits = *reinterpret_cast<const uint4*>(&views[view].notes[other][warp][lane % 4]);
        const auto note = [](unsigned shape, unsigned rest) {
          return Note{cuda::halves_of(shape), __low2half(cuda::halves_of(rest)),
                      static_cast<unsigned short>(rest >> 16)};
        };
        return TwoNotes{note(bits.x, bits.y), note(bits.z, bits.w)};
      };
      const TwoNotes notes[2] = {notes_of(0, 0), notes_of(1, 0)};
#pragma unroll
      for (int i = 0; i < 2; ++i) add_views(slopes, {notes[0].of[i], notes[1].of[i]}, strips, sums[i]);
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        if ((wide[i] >> slot & 3) != 0)
          add_views(slopes, {notes_of(0, 1).of[i], notes_of(1, 1).of[i]}, strips, sums[i]);
      }
    }
  }

  /// The halves of the warp swap some sums, there or back. A lane then has one patch, and the warp meets whole sectors
  /// of memory: eight voxels along x.
  static __device__ void swap_halves(Sums (&sums)[2]) {
    const bool upper = threadIdx.x % 32 >= 16;
#pragma unroll
    for (int i = 0; i < kSliceRun * 4; ++i) {
      float& left = sums[0][i / 4][i % 4];
      float& right = sums[1][i / 4][i % 4];
      const float got = __shfl_xor_sync(cuda::kWholeWarp, upper ? left : right, 16);
      left = upper ? got : left;
      right = upper ? right : got;
    }
  }

  /// Calls `visit(voxel, sum, is_masked)` for each of the lane's sums, as `swap_halves` leaves them, that has a voxel.
  /// Those beyond the mask are left out if the task adds.
  template <class Visit>
  static __device__ void for_voxels(const TransposeTask& task, const Pillar& pillar, int warp, Sums (&sums)[2],
                                    const Visit& visit) {
    const int lane = cuda::fresh_thread() % 32;
    const int x = pillar.corner.x + warp % 2 * 2 * kPatchSide + lane / 4;
    const int z = lane % 4 * 2 * kSliceRun;
    const Index slice = Index{task.size[0]} * task.size[1];
#pragma unroll
    for (int line = 0; line < kPatchSide; ++line) {
      const int y = pillar.corner.y + warp / 2 * kPatchSide + line;
      const bool is_masked = !task.mask.contains(x, y);
      const int slices = x >= task.size[0] || y >= task.size[1] || (is_masked && task.adds) ? 0 : pillar.slices - z;
      float* voxel = task.voxels + pillar.offset(task) + z * slice + Index{y} * task.size[0] + x;
#pragma unroll
      for (int i = 0; i < 2 * kSliceRun; ++i, voxel += slice) {
        if (i < slices) visit(voxel, sums[line % 2][i % kSliceRun][line / 2 * 2 + i / kSliceRun], is_masked);
      }
    }
  }

  /// It takes all of the task's views.
  static __device__ void sum(const TransposeTask& task, const Box& box, Range /*views*/) {
    const int number = cuda::uniform(threadIdx.x / kGroupThreads);
    const int warp = cuda::uniform(threadIdx.x / 32 % kGroupWarps);
    Group& group = cuda::shared_memory<Group[kGroups]>()[number];
    const Pillar pillar(task, box, number, kGroups);
    const bool is_idle = pillar.corner.x >= task.size[0] || !task.mask.touches(pillar.columns(), pillar.lines());
    if (is_idle && task.adds) return;

    Sums sums[2] = {};
    if (task.adds) {
      for_voxels(task, pillar, warp, sums,
                 [](const float* voxel, float& sum, bool /*is_masked*/) { sum = __ldcs(voxel); });
#pragma unroll
      for (int i = 0; i < 2 * kSliceRun * 4; ++i) sums[i % 2][i / 8][i / 2 % 4] *= task.scale;
      swap_halves(sums);
    }
    if (!is_idle) {
      // Columns beside a patch are multiplied by zero, so they must be finite.
      if (warp < kRound) {
        for (int i = threadIdx.x % 32; i < kStripSamples * kStripChunks; i += 32)
          (&group.views[warp].strip[0][0])[i] = {};
      }
#pragma unroll 1
      for (int first = 0; first < task.view_count; first += kRound) {
        if (first % unsigned{kDescribedViews} == 0) describe(task, box, first, group);
        cuda::synchronise<kGroupThreads>(number);
        if (warp < kRound) make_view(task, first + warp, warp, group);
        cuda::synchronise<kGroupThreads>(number);
        add_round(group, warp, sums);
      }
      swap_halves(sums);
    }
    const float unit = 1 / task.scale;
    for_voxels(
        task, Pillar(task, box, number, kGroups), warp, sums,
        [&](float* voxel, const float& sum, bool is_masked) { __stcs(voxel, fmaf(sum, is_masked ? 0 : unit, 0)); });
  }
};

}  // namespace tomonest::strips
