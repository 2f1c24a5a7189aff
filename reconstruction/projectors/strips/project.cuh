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
  /// Twelve warps have registers enough, and sixteen would spill.
  static constexpr int kPillarThreads = kPillars == 2 ? 192 : 256;
  static constexpr int kThreads = kPillars * kPillarThreads;
  static constexpr int kWarps = kThreads / 32;
  static constexpr int kResident = 1;
  /// A matrix product has 16 rows, each with a run of samples. Being odd, the run puts their loads in different banks.
  static constexpr int kSamples = kMostPillarDepth + kExtraSamples;
  static constexpr int kSampleRun = kSamples / 16;
  /// A pillar's slices, with zeros around them.
  static constexpr int kSlices = kExtraSamples + kSamples + 1;
  /// The pairs of half floats from one sample of a strip to the next.
  static constexpr int kPitch = kStripColumns / 2 + 4;

  struct Pillar {
    /// For each patch and each half of its voxel columns, eight half floats in each slice.
    uint4 voxels[kPillarPatches][2][kSlices];
    /// A bit for each patch that is not all zero.
    unsigned patches;
  };
  struct Shared {
    Pillar pillars[kPillars];
    __half2 strips[kWarps][kSamples * kPitch];
  };
  static constexpr int kSharedBytes = sizeof(Shared);
  static_assert(kSharedBytes <= kPillarSharedBytes[kPillars - 1]);

  /// A lane's part of a strip: for each window and each place in a run, two columns of two samples.
  using Sums = float[kWindows][kSampleRun][4];

  static constexpr CellShape cell() { return {256, 256, 1}; }

  static __host__ __device__ dim3 blocks(const ProjectionTask& /*task*/, const Box& box) {
    return dim3(ceil_div(box.x.size(), kPillars * kPillarSide), ceil_div(box.y.size(), kPillarSide), box.z.size());
  }

  /// A thread copies four voxels along x, through some of the slices.
  static __device__ void load(const ProjectionTask& task, int3 corner, int slices, Pillar& pillar) {
    constexpr int kPerSlice = kPillarSide * kPillarSide / kPatchSide;
    const int along = threadIdx.x % (kPillarSide / kPatchSide);
    const int down = threadIdx.x % kPerSlice / (kPillarSide / kPatchSide);
    const int x = corner.x + along * kPatchSide;
    const int y = corner.y + down;
    // Loads have no condition, so that many are under way at once. What lies outside is read at the edge, times zero.
    float scales[kPatchSide];
    int offsets[kPatchSide];
#pragma unroll
    for (int i = 0; i < kPatchSide; ++i) {
      scales[i] = x + i < task.size[0] && y < task.size[1] && task.mask.contains(x + i, y) ? task.scale : 0;
      offsets[i] = min(y, task.size[1] - 1) * task.size[0] + min(x + i, task.size[0] - 1);
    }
    const Index slice = Index{task.size[0]} * task.size[1];
    const float* first = task.voxels + (corner.z - task.slab.z.begin * task.depth) * slice;
    const int patch = down / kPatchSide * kPatchSide + along;
    uint2* column = reinterpret_cast<uint2*>(pillar.voxels[patch][down / 2 % 2]) + down % 2;
    constexpr int kApart = kPillarThreads / kPerSlice;
    constexpr int kEach = kMostPillarDepth / kApart;
    static_assert(kEach * kApart == kMostPillarDepth);
    const int lowest = threadIdx.x % kPillarThreads / kPerSlice;
    float values[kEach][kPatchSide];
#pragma unroll
    for (int k = 0; k < kEach; ++k) {
      const float* in_slice = first + min(lowest + k * kApart, slices - 1) * slice;
#pragma unroll
      for (int i = 0; i < kPatchSide; ++i) values[k][i] = __ldg(in_slice + offsets[i]);
    }
#pragma unroll 1
    for (int k = lowest; k < kSlices - kMostPillarDepth; k += kApart)
      column[2 * (k < kExtraSamples ? k : k + kMostPillarDepth)] = {};
    unsigned any = 0;
#pragma unroll
    for (int k = 0; k < kEach; ++k) {
      const int z = lowest + k * kApart;
      const auto pair = [&](int i) {
        const __half2 both = __floats2half2_rn(scales[i] * values[k][i], scales[i + 1] * values[k][i + 1]);
        return z < slices ? cuda::bits_of(both) : 0;
      };
      column[2 * (kExtraSamples + z)] = {pair(0), pair(2)};
      any |= pair(0) | pair(2);
    }
    if (any != 0) atomicOr(&pillar.patches, 1U << patch);
  }

  /// A voxel's weight is a tent across the columns times one along the samples. A patch spans up to three samples of
  /// each slice, and takes one matrix product for each of them. `voxels` is the address of the lane's row of the first
  /// patch.
  static __device__ void add_patches(const PillarView& view, unsigned voxels, unsigned patches, Sums& sums) {
    const int lane = threadIdx.x % 32;
    // A lane holds the weights of two neighbouring voxel columns, and of those two rows on, for one strip column.
    const auto x = static_cast<float>(lane % 2 * 2) - 1.5F;
    const auto y = static_cast<float>(lane / 2 % 2) - 1.5F;
    const auto pair = [&](float2 slope, float row, float offset, float factor) {
      const float first = fmaf(slope.x, x, fmaf(slope.y, row, offset));
      return __floats2half2_rn(first * factor, (first + slope.x) * factor);
    };
    const float from_column = (kWindowColumns - 1) / 2.0F - static_cast<float>(lane / 4);
    const __half2 across[2] = {pair(view.across, y, from_column, view.per_tent),
                               pair(view.across, y + 2, from_column, view.per_tent)};
    const __half2 rises[2] = {pair(view.rise, y, 0, 1), pair(view.rise, y + 2, 0, 1)};
    const __half2 one = __float2half2_rn(1);

    // A plan has the patch's `reach` in its low byte, and above that where its slices start.
    const int own = lane % kPillarPatches;
    const unsigned start = own * sizeof(Pillar::voxels[0]) + (kExtraSamples - 1 - view.note.lift) * sizeof(uint4);
    const unsigned own_plan = (patches >> own & 1) != 0 ? start << 8 | view.note.reach : 0;
    unsigned next_plan = __shfl_sync(cuda::kWholeWarp, own_plan, 0);
#pragma unroll 1
    for (int patch = 0; patch < kPillarPatches; ++patch) {
      const unsigned plan = next_plan;
      next_plan = __shfl_sync(cuda::kWholeWarp, own_plan, patch + 1);
      if (plan == 0) continue;
      // Each half of the warp asks its own lane, which keeps the compiler from moving these to and from uniform
      // registers.
      const __half2 centres = cuda::halves_of(__shfl_sync(cuda::kWholeWarp, view.note.centres, patch, kPillarPatches));
      const __half2 shape = cuda::halves_of(__shfl_sync(cuda::kWholeWarp, view.note.shape, patch, kPillarPatches));
      const unsigned first = voxels + (plan >> 8);
      uint4 slices[kSampleRun + 2];
#pragma unroll
      for (int i = 0; i <= kSampleRun; ++i) slices[i] = cuda::load_matrix(first + i * sizeof(uint4));
      const bool reaches_below = (plan >> kWindows & 1) != 0;
      if (reaches_below) slices[kSampleRun + 1] = cuda::load_matrix(first + (kSampleRun + 1) * sizeof(uint4));
      const __half2 narrowing = __high2half2(shape);
      const __half2 heights[2] = {rises[0] + __low2half2(shape), rises[1] + __low2half2(shape)};
#pragma unroll
      for (int window = 0; window < kWindows; ++window) {
        if ((plan >> window & 1) == 0) continue;
        const __half2 centre = window % 2 == 0 ? __low2half2(centres) : __high2half2(centres);
        const __half2 tents[2] = {__hfma2_sat(-__habs2(across[0] + centre), narrowing, one),
                                  __hfma2_sat(-__habs2(across[1] + centre), narrowing, one)};
        const auto add = [&](int skipped, const auto& weight) {
#pragma unroll
          for (int i = 0; i < kSampleRun; ++i)
            cuda::multiply_add(sums[window][i], slices[i + skipped], weight(0), weight(1));
        };
        add(0, [&](int i) { return __hmul2_sat(heights[i], tents[i]); });
        add(1, [&](int i) { return __hfma2(-__habs2(heights[i]), tents[i], tents[i]); });
        if (reaches_below) add(2, [&](int i) { return __hmul2_sat(-heights[i], tents[i]); });
      }
    }
  }

  static __device__ void store_strip(const Sums& sums, int columns, __half2* strip) {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int window = 0; window < kWindows; ++window) {
      if (window * kWindowColumns >= columns) break;
#pragma unroll
      for (int i = 0; i < kSampleRun; ++i) {
        __half2* to = strip + (lane / 4 * kSampleRun + i) * kPitch + window * kWindowColumns / 2 + lane % 4;
        to[0] = __floats2half2_rn(sums[window][i][0], sums[window][i][1]);
        to[kSamples / 2 * kPitch] = __floats2half2_rn(sums[window][i][2], sums[window][i][3]);
      }
    }
  }

  /// Interpolates the strip at the texel rows, and adds it to the window as integers, whose sum has no order.
  static __device__ void add_strip(const ProjectionTask& task, const PillarView& view, int window_row, int slices,
                                   const __half2* strip, int2* window) {
    constexpr unsigned long long kBothWhole = cuda::kWholeBits * 0x100000001ULL;
    constexpr int kPoint = 16;
    const int lane = threadIdx.x % 32;
    const int column = view.first_column + lane % 16 * 2;
    if (lane % 16 * 2 >= view.columns || column < 0 || column >= task.columns) return;
    // Places are counted from the strip's own first row, so that they do not depend on the window.
    const int own_first = __float2int_ru(view.first_row);
    const float per_row = reciprocal(view.rows_per_sample) * (1 << kPoint);
    const unsigned step = __float2uint_rn(per_row);
    const float last_sample = static_cast<float>(slices + kExtraSamples - 1) - 0.01F;
    const int end =
        min(__float2int_ru(fmaf(last_sample, view.rows_per_sample, view.first_row)), window_row + task.rows);
    int row = max(own_first, window_row) + lane / 16;
    // Half of the last of the 8 bits that count after the point is added, so that they are rounded.
    unsigned place = __float2uint_rn((static_cast<float>(own_first) - view.first_row) * per_row) +
                     (row - own_first) * step + (1 << (kPoint - 9));
    auto* out = reinterpret_cast<unsigned long long*>(window + ((row - window_row) * Index{task.columns} + column) / 2);
#pragma unroll 4
    for (; row < end; row += 2, place += 2 * step, out += task.columns) {
      const __half2* below = strip + (place >> kPoint) * kPitch + lane % 16;
      // The 8 bits after the point, behind the byte 0x44, make a half float in [4, 5).
      const __half2 share = cuda::halves_of(__byte_perm(place, 0x44, 0x4141)) - __float2half2_rn(4);
      const float2 values = __half22float2(__hfma2(share, below[kPitch] - below[0], below[0]));
      const auto whole = [&](float value) -> unsigned long long {
        return __float_as_uint(fmaf(value, task.gain, cuda::kWhole));
      };
      cuda::add_globally(out, (whole(values.y) << 32 | whole(values.x)) - kBothWhole);
    }
  }

  static __device__ void sum(const ProjectionTask& task, const Box& box, Range views) {
    extern __shared__ uint4 memory[];
    Shared& shared = *reinterpret_cast<Shared*>(memory);
    const auto corner_of = [&](int pillar) {
      return int3{static_cast<int>(box.x.begin + (blockIdx.x * kPillars + pillar) * kPillarSide),
                  static_cast<int>(box.y.begin + blockIdx.y * kPillarSide),
                  static_cast<int>(box.z.begin + blockIdx.z) * task.depth};
    };
    const int slices = min(task.depth, task.size[2] - corner_of(0).z);
    if (threadIdx.x < kPillars) shared.pillars[threadIdx.x].patches = 0;
    __syncthreads();
    load(task, corner_of(threadIdx.x / kPillarThreads), slices, shared.pillars[threadIdx.x / kPillarThreads]);
    __syncthreads();

    // The warps are dealt out to the pillars that are not all zero.
    static_assert(kPillars <= 2);
    const int warp = cuda::uniform(threadIdx.x / 32);
    const int lane = threadIdx.x % 32;
    const bool both = kPillars == 2 && shared.pillars[0].patches != 0 && shared.pillars[kPillars - 1].patches != 0;
    const int busy_pillars = cuda::uniform(both ? 2 : 1);
    const int pillar = cuda::uniform(both ? warp % 2 : (shared.pillars[0].patches != 0 ? 0 : kPillars - 1));
    const unsigned patches = cuda::uniform(shared.pillars[pillar].patches);
    if (patches == 0) return;
    const int3 corner = corner_of(pillar);

    const auto from_middle = [&](int first, int count, int axis) {
      return 0.5F * static_cast<float>(2 * first + count - task.size[axis]);
    };
    const float3 centre{from_middle(corner.x, kPillarSide, 0), from_middle(corner.y, kPillarSide, 1),
                        from_middle(corner.z, slices, 2)};
    // Multiples of the golden ratio spread the phases evenly over the pillars that a ray meets, and over the views.
    constexpr unsigned kGolden = 2654435769U;
    const unsigned first_phase = task.first_view + corner.x / kPillarSide + corner.y / kPillarSide * 7;
    __half2* strip = shared.strips[warp];
    const unsigned voxels =
        cuda::kept(cuda::shared_address(&shared.pillars[pillar].voxels[0][lane / 16][lane % 16 * kSampleRun]));
    const int apart = busy_pillars == 2 ? kWarps / 2 : kWarps;
    for (int i = views.begin + (busy_pillars == 2 ? warp / 2 : warp); i < views.end; i += apart) {
      const cuda::ViewMatrix matrix = task.views[i];
      const PillarView view(task, matrix, centre, slices,
                            static_cast<float>((first_phase + i) * kGolden >> 8) * 0x1p-24F);
      if (view.columns == 0) continue;
      Sums sums = {};
      add_patches(view, voxels, patches, sums);
      __syncwarp();
      store_strip(sums, view.columns, strip);
      __syncwarp();
      add_strip(task, view, matrix.window_row, slices, strip, task.sums + Index{i} * task.rows * (task.columns / 2));
    }
  }
};

}  // namespace tomonest::strips
