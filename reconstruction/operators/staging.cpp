#include "reconstruction/operators/staging.hpp"

#include <algorithm>
#include <utility>

#include "reconstruction/core/error.hpp"

namespace tomonest {
namespace {

/// An operation on volumes stages no more for one slice: that and its two neighbours, and two more operands.
constexpr Index kFewestStagedSlices = 5;
/// About the time to bring a float from the host's memory, on all threads.
constexpr double kStagedFloatSeconds = 2e-10;
/// To start on a slab or a batch.
constexpr double kVisitSeconds = 5e-5;

}  // namespace

float* StagingBuffer::take(Index floats) {
  if (taken_ + floats > floats_)
    throw MachineError("a part of an array is larger than its plan allows, which is a fault of tomonest's");
  Side& side = sides_[side_];
  if (!side.storage) side.storage = device_.allocate(floats_);
  device_.await(std::exchange(side.free, nullptr));
  return side.storage->data() + std::exchange(taken_, taken_ + floats);
}

Layers StagingBuffer::open(const Store& store, const Box& box, bool reads) {
  if (const Layers found = store.find(box, device_.info().gpu); found.first != nullptr) return found;
  float* first = take(box.count());
  if (reads) device_.fetch(store.stretches(box), first, lanes_);
  return {.first = first, .step = box.x.size() * box.y.size()};
}

void StagingBuffer::close(const Store& store, const Box& box, Layers layers) const {
  if (store.find(box, device_.info().gpu).first == nullptr) device_.put(layers.first, store.stretches(box), lanes_);
}

Store StagingBuffer::scratch(const Box& slices) {
  take(std::max(floats_, slices.count()));
  return Store({slices.x.size(), slices.y.size(), slices.z.size()}, sides_[side_].storage)
      .numbered_from(slices.z.begin);
}

void StagingBuffer::release() {
  if (std::exchange(taken_, 0) == 0) return;
  sides_[side_].free = device_.fence();
  side_ = (side_ + 1) % sides_.size();
}

StagingSizes StagingSizes::of(const SystemGeometry& geometry, const Projector::Limits& limits,
                              const Capacity& capacity) {
  if (!capacity.staged) return {};
  const Index slices = std::min(round_up(capacity.slices, limits.slice_step), geometry.grid.size[2]) + 2 * limits.halo;
  const Index slice = geometry.grid.slice_voxels();
  const Index band = capacity.views * capacity.rows * geometry.columns;
  return {.slab = slices * slice,
          .parts = std::max({band, kFewestStagedSlices * slice, kMostOperands * geometry.columns}),
          .slice = capacity.updates_slabs ? slice : 0,
          .sides = capacity.slab_buffers};
}

Memory StoreLoader::memory(const Capacity& capacity) const {
  const ComputeDevice& device = staging_.device;
  Memory memory = device.memory_of(StagingSizes::of(geometry_, limits_, capacity).floats() * kFloatBytes);
  if (capacity.staged && device.info().is_gpu()) memory.host += capacity.readers * kStretchFloats * kFloatBytes;
  return memory;
}

double StoreLoader::seconds(const Capacity& capacity) const {
  // A projection fetches the slab again for each batch.
  const StagingSizes sizes = StagingSizes::of(geometry_, limits_, capacity);
  return kVisitSeconds + kStagedFloatSeconds * static_cast<double>(sizes.slab + sizes.parts) / sizes.sides;
}

Views StoreLoader::load(Windows windows) {
  const Box box{views_->box().x, windows.rows[0] & views_->box().y, windows.views};
  const Layers pixels = staging_.parts.open(*views_, box, true);
  std::ranges::fill(windows.rows, box.y);
  return {.windows = std::move(windows),
          .pixels = reinterpret_cast<std::byte*>(pixels.first),
          .view_bytes = pixels.step * kFloatBytes,
          .row_step = box.x.size()};
}

void StoreWriter::write_to(const Store& volume, bool adds, Use use) {
  volume_ = sums_ = volume;
  adds_ = adds;
  use_ = std::move(use);
}

double StoreWriter::seconds(const Capacity& capacity) const {
  const Index floats = capacity.staged ? capacity.slices * grid_.slice_voxels() : 0;
  return kVisitSeconds + kStagedFloatSeconds * static_cast<double>(floats);
}

float* StoreWriter::begin(const Slab& slab) {
  const Box box = grid_.box_of(slab.slices);
  if (volume_.box().empty()) sums_ = staging_.slabs.scratch(box);
  voxels_ = staging_.slabs.open(sums_, box, adds_);
  return voxels_.first;
}

void StoreWriter::end(const Slab& slab) {
  if (use_) use_(sums_, grid_.box_of(slab.slices));
  staging_.slabs.close(sums_, grid_.box_of(slab.slices), voxels_);
  staging_.slabs.release();
}

}  // namespace tomonest
