#include "reconstruction/operators/staging.hpp"

#include <algorithm>

#include "reconstruction/core/error.hpp"

namespace tomonest {
namespace {

/// An operation takes a slice of each operand, and two more of the first.
constexpr Index kFewestStagedSlices = kMostOperands + 2;
/// About the time to bring a float from the host's memory, on all threads.
constexpr double kStagedFloatSeconds = 2e-10;
/// To start on a slab or a batch.
constexpr double kVisitSeconds = 5e-5;

}  // namespace

Layers StagingBuffer::open(const Store& store, const Box& box, bool reads, Index at) {
  if (const Layers found = store.find(box, device_.info().gpu); found.first != nullptr) return found;
  if (at + box.count() > floats_)
    throw MachineError("a part of an array is larger than its plan allows, which is a fault of tomonest's");
  if (!storage_) storage_ = device_.allocate(floats_);
  if (reads) device_.fetch(store.stretches(box), storage_->data() + at, lanes_);
  return {.first = storage_->data() + at, .step = box.x.size() * box.y.size()};
}

void StagingBuffer::close(const Store& store, const Box& box, Layers layers) const {
  if (store.find(box, device_.info().gpu).first == nullptr) device_.put(layers.first, store.stretches(box), lanes_);
}

Index staging_floats(const SystemGeometry& geometry, const Projector::Limits& limits, const Capacity& capacity) {
  if (!capacity.staged) return 0;
  const Index slices = std::min(round_up(capacity.slices, limits.slice_step), geometry.grid.size[2]) + 2 * limits.halo;
  const Index slice = geometry.grid.slice_voxels();
  const Index band = capacity.views * capacity.rows * geometry.columns;
  return std::max({slices * slice + band, kFewestStagedSlices * slice, kMostOperands * geometry.columns});
}

Memory StoreLoader::memory(const Capacity& capacity) const {
  const ComputeDevice& device = staging_.device();
  Memory memory = device.memory_of(staging_floats(geometry_, limits_, capacity) * kFloatBytes);
  if (capacity.staged && device.info().is_gpu()) memory.host += capacity.readers * kStretchFloats * kFloatBytes;
  return memory;
}

double StoreLoader::seconds(const Capacity& capacity) const {
  // A projection fetches the slab again for each batch.
  return kVisitSeconds + kStagedFloatSeconds * static_cast<double>(staging_floats(geometry_, limits_, capacity));
}

void StoreLoader::allocate(const Capacity& capacity, DeviceStream /*stream*/) {
  slab_floats_ = capacity.slices * geometry_.grid.slice_voxels();
}

Views StoreLoader::load(Windows windows) {
  const Box box{views_->box().x, windows.rows[0] & views_->box().y, windows.views};
  const Layers pixels = staging_.open(*views_, box, true, slab_floats_);
  std::ranges::fill(windows.rows, box.y);
  return {.windows = std::move(windows),
          .pixels = reinterpret_cast<std::byte*>(pixels.first),
          .view_bytes = pixels.step * kFloatBytes,
          .row_step = box.x.size()};
}

double StoreWriter::seconds(const Capacity& capacity) const {
  const Index floats = capacity.staged ? capacity.slices * grid_.slice_voxels() : 0;
  return kVisitSeconds + kStagedFloatSeconds * static_cast<double>(floats);
}

float* StoreWriter::begin(const Slab& slab) {
  const Box box = grid_.box_of(slab.slices);
  voxels_ = staging_.open(*volume_, box, adds_, 0);
  if (!adds_) staging_.device().apply(Fill{}, {.box = box, .operands = {voxels_}});
  return voxels_.first;
}

void StoreWriter::write(const Slab& slab) { staging_.close(*volume_, grid_.box_of(slab.slices), voxels_); }

}  // namespace tomonest
