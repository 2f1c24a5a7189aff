#pragma once

#include <deque>

#include "reconstruction/core/settings.hpp"
#include "reconstruction/geometry/footprint.hpp"
#include "reconstruction/projectors/cuda/kernel_task.hpp"
#include "reconstruction/projectors/texture/texture.hpp"

namespace tomonest::strips {
struct Plan;
class FirstPass;
}  // namespace tomonest::strips

namespace tomonest::cuda {

struct BackprojectorSetup {
  /// Not `automatic`.
  Sampling sampling = Sampling::bilinear;
  Launch launch;
  /// The most views in a batch, and the most rows in a window.
  Index batch = 0;
  Index rows = 0;
  /// Back-projectors that share this GPU's launch pool.
  Index sharers = 1;
  /// If not null, an array like the slab in which each store to a voxel is counted.
  unsigned* write_counts = nullptr;
  /// The power of two that brings the views' values into half floats' range. It does not show in the volume.
  float scale = 1;
  /// For `strips`. If it is null, the plan is made anew.
  std::shared_ptr<const strips::Plan> strips;
};

/// Adds batches of views to slabs, all on the current GPU. It knows nothing of filters, sources or sinks.
class Backprojector {
 public:
  /// `geometry` and `packing` must outlive it.
  Backprojector(const SystemGeometry& geometry, const Packing& packing, const BackprojectorSetup& setup,
                cudaStream_t stream);

  /// Queues the work. `pixels` holds the window of each of `views`, `view_floats` apart; `voxels` holds `slices`.
  void add(const float* pixels, Index view_floats, Range views, const Footprint& footprint, Range slices,
           float* voxels);

  /// Takes the place of the setup's `scale` for the next batches.
  void rescale(float scale);
  /// The setup's, with its wave fitted to the pool.
  const Launch& launch() const { return setup_.launch; }
  /// On the device. Other kernels of the stream may count there too.
  Counters* counters() const { return counters_.get(); }

  /// Queues a copy of the totals so far. Pass it to `verify` once the stream has got there.
  void copy_counters(Counters* to) const { copy_async(to, counters_.get(), sizeof(Counters), stream_); }
  /// Throws if a launch failed or a value overflowed: the voxels are then wrong.
  void verify(const Counters& counters) const;

 private:
  ViewMatrix matrix_of(Index view, Index window_row) const;
  /// In parts that a display's watchdog lets finish.
  void launch_in_parts(KernelTask task, Range slices, float* voxels) const;

  const SystemGeometry& geometry_;
  /// Null unless the sampling is packed.
  const Packing* packing_;
  BackprojectorSetup setup_;
  cudaStream_t stream_;
  std::deque<LayeredTexture> textures_;
  Tables tables_;
  StagedTable<ViewMatrix> matrices_;
  DeviceArray<Counters> counters_ = device_array<Counters>(1);
  /// One for each view of a batch, unless the sampling keeps float32.
  DeviceArray<unsigned> peaks_;
  /// Null unless the sampling is strips.
  std::shared_ptr<strips::FirstPass> first_pass_;
  /// All but the batch and the slab.
  KernelTask task_{};
};

/// Adds `views` (views x rows x columns) to `volume`, both on the current GPU, and waits. Returns the child grids
/// launched. It finds `setup.scale` itself.
Index backproject(const SystemGeometry& geometry, const float* views, float* volume, BackprojectorSetup setup = {});

}  // namespace tomonest::cuda
