#include "reconstruction/projectors/texture/texture_projector.hpp"

#include <algorithm>

#include "reconstruction/core/error.hpp"
#include "reconstruction/projectors/texture/sizes.hpp"

namespace tomonest::cuda {
namespace {

// All times are an H100's, from `tomonest-bench backproject`.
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

double tiles_seconds(const Grid& grid, const Capacity& capacity, const DeviceInfo& device, Index fetch_slices,
                     double update_seconds) {
  // A thread sums a whole run, however few of its slices the slab has, unless one fetch serves all of the grid's.
  const Index run = grid.size[2] <= fetch_slices ? fetch_slices : kRun;
  const Index threads = grid.slice_voxels() * ceil_div(capacity.slices, kRun);
  const Index updates = std::max(threads, device.multiprocessors * kResidentTileThreads) * run * capacity.views;
  const Index voxels = grid.slice_voxels() * capacity.slices;
  return update_seconds * static_cast<double>(updates) + kRevisitSeconds * static_cast<double>(voxels);
}

double blocks_seconds(const Grid& grid, const Capacity& capacity) {
  const Index children = Tiling(grid.box_of({0, capacity.slices}), kBlock).count();
  const auto chunks = static_cast<double>(ceil_div(capacity.views, kViewChunk));
  return static_cast<double>(children) * (kChildSeconds + chunks * kChunkSeconds);
}

}  // namespace

TextureProjector::TextureProjector(const SystemGeometry& geometry, const ProjectorNeeds& needs,
                                   const DeviceInfo& device, Texels texels)
    : geometry_(geometry), launch_(needs.launch), device_(device), texels_(texels), write_counts_(needs.write_counts) {
  if (texels_.columns == 0) texels_.columns = geometry.columns;
}

Projector::Limits TextureProjector::limits() const {
  return {.margin = kBilinearMargin,
          .most_views = max_batch(launch_.kernel),
          .view_step = launch_.kernel == Kernel::blocks ? kViewGroup : 1};
}

Index TextureProjector::texture_bytes(Index rows) const {
  const Index texel_bytes = texels_.packed ? 2 * kFloatBytes : kFloatBytes;
  return texels_.layers * layer_bytes(texels_.columns * texel_bytes, rows + 2 * texels_.added_rows);
}

Memory TextureProjector::memory(const Capacity& capacity) const {
  Memory memory = StagedTable<ViewMatrix>::memory(capacity.views);
  memory.gpu += std::ssize(geometry_.helix_views) * Index{sizeof(HelixView)};
  memory.gpu += capacity.views * texture_bytes(capacity.rows);
  return memory;
}

double TextureProjector::sampling_seconds(const Capacity& capacity, double update_seconds) const {
  const double filling = kTextureByteSeconds * static_cast<double>(capacity.views * texture_bytes(capacity.rows));
  const double summing = launch_.kernel == Kernel::blocks
                             ? blocks_seconds(geometry_.grid, capacity)
                             : tiles_seconds(geometry_.grid, capacity, device_, texels_.packed ? 4 : 1, update_seconds);
  return device_.scaled(filling + summing);
}

void TextureProjector::allocate(const Capacity& capacity, DeviceStream stream) {
  if (capacity.views > limits().most_views) throw InputError("the batch has too many views for this kernel");
  capacity_ = capacity;
  stream_ = stream;
  tree_.emplace(launch_, device_.workers, stream);
  matrices_.emplace(capacity.views);
  if (limits().uses_half_floats) peaks_ = device_array<unsigned>(capacity.views);

  const Index per_texture = kMaxLayers / texels_.layers / kViewChunk * kViewChunk;
  std::vector<cudaTextureObject_t> handles;
  textures_.clear();
  for (Index first = 0; first < capacity.views; first += per_texture) {
    textures_.emplace_back(texels_.packed, texels_.columns, capacity.rows + 2 * texels_.added_rows,
                           std::min(per_texture, capacity.views - first) * texels_.layers);
    handles.push_back(textures_.back().texture());
  }

  const Grid& grid = geometry_.grid;
  task_.slab = grid.box();
  task_.middle = {static_cast<float>(grid.middle(0)), static_cast<float>(grid.middle(1)),
                  static_cast<float>(grid.middle(2))};
  task_.mask = geometry_.mask;
  task_.extent = {static_cast<float>(geometry_.columns), static_cast<float>(geometry_.rows + 2 * texels_.added_rows)};
  task_.counters = tree_->counters();
  task_.first_texture = handles.at(0);
  task_.textures = tables_.add(handles, stream);
  task_.views_per_texture = static_cast<int>(per_texture);
}

ViewMatrix TextureProjector::matrix_of(Index view, Index window_row) const {
  const DetectorFromVoxel& from = geometry_.views[view];
  ViewMatrix matrix = view_matrix(from, from.weight / scale_.applied / scale_.pending, geometry_.distance_weighted,
                                  static_cast<double>(texels_.added_rows));
  // A window that ends with the detector ends with the texture too, so that samples beyond it meet the zero border and
  // not the rows of an earlier slab.
  matrix.origin_row = static_cast<float>(std::min(window_row, round_up(geometry_.rows, 2) - capacity_.rows));
  matrix.window_row = static_cast<int>(window_row);
  return matrix;
}

TextureTask TextureProjector::fill_textures(const Views& batch) {
  const auto& [views, windows] = batch.windows;
  if (views.size() > capacity_.views || windows[0].size() > capacity_.rows)
    throw InputError("the batch does not fit its textures");
  TextureTask task = task_;
  task.view_count = static_cast<int>(views.size());
  task.views = matrices_->send(views.size(), stream_, [&](Index i) {
    return matrix_of(batch.windows.views.begin + i, batch.windows.rows[i].begin);
  });
  if (peaks_) clear_async(peaks_.get(), views.size() * Index{sizeof(unsigned)}, stream_);
  for (int first = 0; first < task.view_count; first += task.views_per_texture) {
    const FilteredViews filtered{.pixels = batch.start_of<float>(views.begin + first),
                                 .view_floats = batch.view_bytes / kFloatBytes,
                                 .columns = static_cast<int>(geometry_.columns),
                                 .rows = static_cast<int>(windows[0].size()),
                                 .detector_rows = static_cast<int>(geometry_.rows),
                                 .scale = scale_.pending,
                                 .peaks = peaks_ ? peaks_.get() + first : nullptr};
    store(filtered, task.views + first, std::min(task.views_per_texture, task.view_count - first),
          textures_[first / task.views_per_texture].surface());
  }
  return task;
}

void TextureProjector::store(const FilteredViews& views, const ViewMatrix* matrices, int count,
                             cudaSurfaceObject_t surface) {
  store_plain(views, matrices, count, surface, tree_->counters(), stream_);
}

std::vector<Range> TextureProjector::parts_of(Range slices, Index views) const {
  const Index most = tree_->how().most_updates;
  if (most == 0) return {slices};
  const Index run = limits().run;
  return slabs_of(slices, std::max<Index>(most / (geometry_.grid.slice_voxels() * views * run), 1) * run);
}

}  // namespace tomonest::cuda
