#include "reconstruction/projectors/texture/projector.hpp"

#include <algorithm>

#include "reconstruction/projectors/cuda/sizes.hpp"

namespace tomonest::cuda {
namespace {

// All times are an H100's, from `tomonest-bench backproject`.
constexpr double kBilinearUpdateSeconds = 1.02e-12;
constexpr double kExactUpdateSeconds = 1.9e-12;
/// To start and to end a block's child, and for it to add a chunk of views. It waits for its fetches, so the sampling
/// makes no difference.
constexpr double kChildSeconds = 2.2e-7;
constexpr double kChunkSeconds = 3.7e-8;
/// To load a voxel before a batch and to store it after.
constexpr double kRevisitSeconds = 1.5e-12;
/// To fill a byte of texture.
constexpr double kTextureByteSeconds = 5e-13;
/// The threads of a tile that a multiprocessor holds. With fewer, it is no sooner done.
constexpr Index kResidentTileThreads = 1024;

}  // namespace

TextureBody::TextureBody(Sampling sampling, double update_seconds, const SystemGeometry& geometry, const Launch& launch,
                         const GpuShare& share)
    : geometry_(geometry), share_(share), sampling_(sampling), update_seconds_(update_seconds), launch_(launch) {}

Body::Limits TextureBody::limits() const {
  return {.margin = margin(),
          .most_views = max_batch(launch_.kernel),
          .view_step = launch_.kernel == Kernel::blocks ? kViewGroup : 1};
}

Index TextureBody::texture_bytes(Index rows) const { return layer_bytes(geometry_.columns * kFloatBytes, rows); }

Memory TextureBody::memory(const Capacity& capacity) const {
  Memory memory = StagedTable<ViewMatrix>::memory(capacity.views);
  memory.gpu += std::ssize(geometry_.helix_views) * Index{sizeof(HelixView)};
  memory.gpu += capacity.views * (capacity.rows * geometry_.columns * kFloatBytes + texture_bytes(capacity.rows));
  return memory;
}

double TextureBody::tiles_seconds(const Capacity& capacity) const {
  // A thread sums a whole run, however few of its slices the slab has.
  const Index threads = geometry_.grid.slice_voxels() * ceil_div(capacity.slices, kRun);
  const Index updates = std::max(threads, share_.multiprocessors * kResidentTileThreads) * kRun * capacity.views;
  const Index voxels = geometry_.grid.slice_voxels() * capacity.slices;
  return update_seconds_ * static_cast<double>(updates) + kRevisitSeconds * static_cast<double>(voxels);
}

double TextureBody::blocks_seconds(const Capacity& capacity) const {
  const Index children = Tiling(geometry_.grid.box_of({0, capacity.slices}), kBlock).count();
  const auto chunks = static_cast<double>(ceil_div(capacity.views, kViewChunk));
  return static_cast<double>(children) * (kChildSeconds + chunks * kChunkSeconds);
}

double TextureBody::seconds(const Capacity& capacity) const {
  const double filling = kTextureByteSeconds * static_cast<double>(capacity.views * texture_bytes(capacity.rows));
  const double summing = launch_.kernel == Kernel::blocks ? blocks_seconds(capacity) : tiles_seconds(capacity);
  return share_.scaled(filling + summing);
}

void TextureBody::allocate(const Capacity& capacity, DeviceStream stream) {
  filtered_ = device_array<float>(capacity.views * capacity.rows * geometry_.columns);
  counters_ = pinned_array<Counters>(capacity.slab_buffers);
  const BackprojectorSetup setup{.sampling = sampling_,
                                 .launch = launch_,
                                 .batch = capacity.views,
                                 .rows = capacity.rows,
                                 .sharers = share_.workers,
                                 .strips = strips_};
  backprojector_.emplace(geometry_, packing_, setup, stream);
}

Views TextureBody::input(Windows windows) {
  const Index rows = windows.rows[0].size();
  return {.windows = std::move(windows),
          .pixels = reinterpret_cast<std::byte*>(filtered_.get()),
          .view_bytes = rows * geometry_.columns * kFloatBytes,
          .row_step = geometry_.columns};
}

void TextureBody::backproject(const Slab& slab, Range views, float* voxels) {
  backprojector_->add(filtered_.get(), slab.footprint.rows * geometry_.columns, views, slab.footprint, slab.slices,
                      voxels);
}

void TextureBody::end(const Slab& slab) {
  backprojector_->copy_counters(counters_.get() + slab.buffer);
  last_buffer_ = slab.buffer;
}

void TextureBody::verify(const Slab& slab) const { backprojector_->verify(counters_.get()[slab.buffer]); }

void TextureBody::report(Tally& tally) {
  if (last_buffer_ >= 0) tally.child_grids += static_cast<Index>(counters_.get()[last_buffer_].children);
}

std::unique_ptr<Body> make_bilinear_body(const SystemGeometry& geometry, const Launch& launch, const GpuShare& share) {
  return std::make_unique<TextureBody>(Sampling::bilinear, kBilinearUpdateSeconds, geometry, launch, share);
}

std::unique_ptr<Body> make_exact_body(const SystemGeometry& geometry, const Launch& launch, const GpuShare& share) {
  return std::make_unique<TextureBody>(Sampling::exact, kExactUpdateSeconds, geometry, launch, share);
}

}  // namespace tomonest::cuda
