#pragma once

#include "reconstruction/projectors/cuda/task.cuh"
#include "reconstruction/projectors/strips/instructions.cuh"
#include "reconstruction/projectors/strips/shapes.hpp"
#include "reconstruction/projectors/strips/task.hpp"

namespace tomonest::strips {

/// One slice of each of a warp's eight runs, in shared memory. Voxels pass through it, so that global memory sees whole
/// rows of them. The pitches keep a warp's accesses in different banks.
struct Layer {
  static constexpr int kRunPitch = 20;
  static constexpr int kRowPitch = 8 * kRunPitch + 4;

  float voxels[kPatchSide * kRowPitch];

  __device__ float& at(int x, int y, int run) { return voxels[y * kRowPitch + run * kRunPitch + x]; }
};

static_assert(2 * sizeof(Layer) == kPassageBytes);

/// True if the box and the mask may share a voxel column with this rectangle.
__device__ inline bool holds_voxels(const StripTask& task, const Box& box, int x, int y, int width, int height) {
  const Range xs = Range{x, x + width} & box.x;
  const Range ys = Range{y, y + height} & box.y;
  return !xs.empty() && !ys.empty() && task.mask.touches(xs, ys);
}

/// The first voxel of a warp, in the brick that starts at `brick`.
__device__ inline int3 corner_of(int3 brick, int warp) {
  return {brick.x + warp % kWarpsAlongX * kWarpPatches * kPatchSide, brick.y + warp / kWarpsAlongX * kPatchSide,
          brick.z};
}

/// A warp's voxels in the slab. Each half of the warp lies along a row of them, and takes four of the runs.
template <int kRun>
class Voxels {
 public:
  __device__ Voxels(const StripTask& task, const Box& box, int3 brick) : task_(task) {
    const unsigned thread = cuda::fresh_thread();
    const int3 corner = corner_of(brick, thread / 32);
    x_ = thread % 16;
    first_run_ = thread % 32 / 16 * 4;
    const int z = corner.z + first_run_ * kRun;
    first_ = task.slab.offset(corner.x + x_, corner.y, z);
    slices_ = {static_cast<int>(box.z.begin) - z, static_cast<int>(box.z.end) - z};
    for (int y = 0; y < kPatchSide; ++y)
      rows_ |= unsigned{holds_voxels(task, box, corner.x + x_, corner.y + y, 1, 1)} << y;
  }

  /// So that only the first of the layers waits for the GPU's memory.
  __device__ void prefetch() const {
    const int y = x_ % kPatchSide;
    const int run = x_ / kPatchSide;
    for (int z = run * kRun; z < (run + 1) * kRun; ++z) {
      if (z >= slices_.x && z < slices_.y && (rows_ >> y & 1) != 0)
        cuda::prefetch(task_.voxels + first_ + (z * task_.slab.y.size() + y) * task_.slab.x.size());
    }
  }

  /// Starts to copy slice `i` of each run. Sums that share their voxels start from zero.
  __device__ void start_loading(int i, Layer& layer) const {
    for_each(i, layer, [&](float& sum, Index voxel, bool inside) {
      cuda::start_copy(&sum, task_.voxels + voxel, inside && task_.upright.shares == 1);
    });
  }

  __device__ void store(int i, Layer& layer) const {
    const auto write = [&]<Writes kWrites>() {
      for_each(i, layer, [&](float sum, Index voxel, bool inside) {
        if (inside) cuda::write_voxel<kWrites>(task_, voxel, sum);
      });
    };
    if (task_.upright.shares > 1) return write.template operator()<Writes::atomic>();
    write.template operator()<Writes::partitioned>();
  }

 private:
  template <class Use>
  __device__ void for_each(int i, Layer& layer, const Use& use) const {
    const auto width = static_cast<int>(task_.slab.x.size());
    const int slice = width * static_cast<int>(task_.slab.y.size());
#pragma unroll 1
    for (int run = 0; run < 4; ++run) {
      const int z = run * kRun + i;
      const unsigned rows = z >= slices_.x && z < slices_.y ? rows_ : 0;
      const Index first = first_ + Index{z} * slice;
#pragma unroll
      for (int y = 0; y < kPatchSide; ++y)
        use(layer.at(x_, y, first_run_ + run), first + y * width, (rows >> y & 1) != 0);
    }
  }

  const StripTask& task_;
  int x_, first_run_;
  Index first_;
  /// Those inside the box, counted from the lane's first, and a bit for each row inside the box and the mask.
  int2 slices_;
  unsigned rows_ = 0;
};

}  // namespace tomonest::strips
