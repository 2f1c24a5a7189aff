#pragma once

#include <deque>

#include "reconstruction/projectors/offer.hpp"
#include "reconstruction/projectors/texture/layered_texture.hpp"
#include "reconstruction/projectors/texture/store.hpp"
#include "reconstruction/projectors/texture/task.hpp"

namespace tomonest::cuda {

/// The part of a GPU's back-projector that puts each batch into textures, and launches a task over a slab.
class TextureProjector : public Projector {
 public:
  Limits limits() const override;
  Memory memory(const Capacity& capacity) const override;
  void allocate(const Capacity& capacity, DeviceStream stream) override;

  void submit(int buffer) override { tree_->submit(buffer); }
  void verify(int buffer) override { tree_->verify(buffer); }
  void report(Tally& tally) override { tally.child_grids += tree_ ? tree_->take_child_grids() : 0; }

 protected:
  /// How a view lies in a texture.
  struct Texels {
    /// A texel is four half floats, and not one float.
    bool packed = false;
    Index layers = 1;
    /// Above the detector, and as many below.
    Index added_rows = 0;
    /// 0 if they are the detector's.
    Index columns = 0;
  };

  /// `geometry` takes the place of that in `needs`.
  TextureProjector(const SystemGeometry& geometry, const ProjectorNeeds& needs, const DeviceInfo& device,
                   Texels texels);

  /// The time for grids that sample the textures. An H100 adds one view to one voxel of a tile in `update_seconds`.
  double sampling_seconds(const Capacity& capacity, double update_seconds) const;

  /// Queues the copy of a batch to the textures, and returns the task that samples them. It has no slab yet.
  TextureTask fill_textures(const Views& batch);
  /// Does that for the views of one texture.
  virtual void store(const FilteredViews& views, const ViewMatrix* matrices, int count, cudaSurfaceObject_t surface);

  /// Queues the task over the slices, in parts that a display's watchdog lets finish.
  template <class Task>
  void launch(Task task, Range slices, float* voxels) const {
    for (const Range part : parts_of(slices, task.view_count)) {
      const Index first = (part.begin - slices.begin) * geometry_.grid.slice_voxels();
      task.slab.z = part;
      task.voxels = voxels + first;
      task.write_counts = write_counts_ != nullptr ? write_counts_ + first : nullptr;
      tree_->launch(task);
    }
  }

  const SystemGeometry& geometry_;
  Launch launch_;
  DeviceInfo device_;
  cudaStream_t stream_ = nullptr;
  std::optional<LaunchTree> tree_;
  Tables tables_;
  /// One for each view of a batch, if the sampling uses half floats.
  DeviceArray<unsigned> peaks_;

 private:
  Index texture_bytes(Index rows) const;
  ViewMatrix matrix_of(Index view, Index window_row) const;
  std::vector<Range> parts_of(Range slices, Index views) const;

  Texels texels_;
  unsigned* write_counts_;
  Capacity capacity_;
  std::deque<LayeredTexture> textures_;
  std::optional<StagedTable<ViewMatrix>> matrices_;
  /// All but the batch and the slab.
  TextureTask task_{};
};

}  // namespace tomonest::cuda
