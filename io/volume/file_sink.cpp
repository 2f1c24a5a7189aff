#include "io/volume/file_sink.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>

#include "io/formats/formats.hpp"
#include "io/formats/open.hpp"
#include "io/volume/replace.hpp"
#include "reconstruction/error.hpp"
#include "reconstruction/parallel.hpp"

namespace tomonest::io {
namespace {

ImageInfo info_of(const Grid& grid, const Output& output, PixelType type, ValueScale scale) {
  ImageInfo info;
  info.in_pixels = output.in_pixels;
  info.study = output.study;
  info.size = grid.size;
  info.type = type;
  info.spacing = grid.voxel_mm;
  info.origin = grid.origin();
  info.scale = std::move(scale);
  return info;
}

std::pair<double, double> limits_of(PixelType type) {
  return visit_type(type, [](auto zero) {
    return std::pair<double, double>{std::numeric_limits<decltype(zero)>::lowest(),
                                     std::numeric_limits<decltype(zero)>::max()};
  });
}

ValueScale scale_of(const Output& output) {
  ValueScale scale{1, 0, output.stored_unit()};
  if (!output.range) return scale;
  const auto [least, most] = limits_of(output.type);
  const auto [low, high] = *output.range;
  scale.slope = high > low ? (high - low) / (most - least) : 1;
  scale.intercept = low - least * scale.slope;
  return scale;
}

std::optional<Encoding> encoding_of(const Output& output) {
  if (output.type == PixelType::float32 && !output.water_per_mm) return std::nullopt;
  const ValueScale scale = scale_of(output);
  return Encoding{.type = output.type,
                  .gain = (output.water_per_mm ? 1000 / *output.water_per_mm : 1) / scale.slope,
                  .offset = (output.stored_value(0) - scale.intercept) / scale.slope};
}

std::unique_ptr<Writer> result_writer(const Output& output, const Grid& grid, const Partial& partial) {
  const ImageInfo info = info_of(grid, output, output.type, scale_of(output));
  require_storable(output.path, info);
  return writer_for(output.path)(partial.result_folder() / output.path.filename(), info, partial.work_folder());
}

int lanes_within(Index memory, CellShape piece, Index scratch_bytes) {
  return static_cast<int>(
      std::clamp<Index>(memory / (2 * piece.count() * kFloatBytes + scratch_bytes), 1, thread_count()));
}

}  // namespace

FileSink::FileSink(Output output, const Grid& grid, const Partial& partial, const Guard& guard)
    : output_(std::move(output)), grid_(grid), partial_(partial), guard_(guard), clipped_by_slice_(grid.size[2]) {
  if (output_.stores_whole_units()) output_.range = limits_of(output_.type);
  stage_in(Staging::disk);
}

void FileSink::stage_in(Staging staging) {
  staging_ = staging;
  aim_at(output_);
  if (!stages()) return;
  encoding_.reset();
  if (staging == Staging::disk)
    writer_ = writer_for(staging_path())(staging_path(), info_of(grid_, output_, PixelType::float32, {}), {});
}

void FileSink::aim_at(const Output& output) {
  writer_ = result_writer(output, grid_, partial_);
  encoding_ = encoding_of(output);
}

void FileSink::set_range(VoxelRange range) {
  Output ranged = output_;
  // Adding 0 turns -0 into 0, whichever of the two a search met first.
  ranged.range = {output_.stored_value(range.low + 0.0), output_.stored_value(range.high + 0.0)};
  aim_at(ranged);
  writer_->create();
}

Index FileSink::held_bytes() const { return stages_in(Staging::memory) ? grid_.voxels() * kFloatBytes : 0; }

Index FileSink::scratch_bytes() const {
  const bool encodes = encoding_ || needs_range();
  return writer_->scratch_bytes() + (encodes ? piece().count() * bytes_of(output_.type) : 0);
}

void FileSink::write(const Box& box, const float* voxels) {
  if (encoding_) {
    const auto stored = std::make_unique_for_overwrite<std::byte[]>(box.count() * bytes_of(output_.type));
    write_encoded(box, stored.get(), encoding_->encode(voxels, box.count(), stored.get()));
  } else if (stages_in(Staging::memory)) {
    copy_overlap(box, voxels, grid_.box(), floats_.data(), kFloatBytes);
  } else {
    writer_->write(box, voxels);
  }
}

void FileSink::write_encoded(const Box& box, const void* stored, Index clipped) {
  writer_->write(box, stored);
  clipped_by_slice_[box.z.begin] += clipped;
}

void FileSink::commit(Range slices) {
  guard_.require_unchanged();
  if (!can_resume()) return;
  writer_->sync();
  Index clipped = 0;
  for (Index z = slices.begin; z < slices.end; ++z) clipped += clipped_by_slice_[z];
  partial_.mark_done(slices, clipped);
}

Index FileSink::disk_bytes() const {
  return writer_->disk_bytes() + (stages_in(Staging::disk) ? result_writer(output_, grid_, partial_)->disk_bytes() : 0);
}

void FileSink::require_space(Index needed) const {
  const std::optional<Index> free = partial_.free_bytes();
  if (!free || *free >= needed) return;
  throw MachineError(fmt::format("not enough disk space for {}: it needs {}, and {} is free", output_.path.string(),
                                 format_bytes(needed), format_bytes(*free)));
}

void FileSink::start() {
  require_space(disk_bytes() - partial_.disk_bytes());
  partial_.clear();
  floats_ = HostBuffer(held_bytes());
  if (can_resume()) writer_->create();
}

Index FileSink::resume() {
  Index lost = 0;
  for (const Range slab : partial_.done()) {
    if (writer_->holds(slab)) continue;
    partial_.mark_undone(slab);
    lost += slab.size();
  }
  require_space(disk_bytes() - partial_.disk_bytes());
  for (const fs::path& folder : {partial_.result_folder(), partial_.work_folder()}) make_folders(folder);
  if (!writer_->holds({})) writer_->create();
  return lost;
}

std::vector<fs::path> FileSink::finish(Index memory, const Observer& observer) {
  const auto require_whole = [&](bool whole) {
    if (!whole || !writer_->holds(grid_.box().z))
      throw MachineError(partial_.folder().string() + " lost some slices; try --resume");
  };
  if (can_resume()) require_whole(partial_.remaining(grid_.box().z).empty());
  memory -= held_bytes();
  if (stages_in(Staging::disk)) convert_file(memory, observer);
  if (stages_in(Staging::memory)) {
    const auto fill = [&](const Box& box, float* out) {
      copy_overlap(grid_.box(), floats_.data(), box, out, kFloatBytes);
    };
    convert(range_of(floats_.data<float>(), grid_.voxels()), fill, memory, observer);
  }
  if (stages()) {
    writer_->sync();
    require_whole(true);
  }
  writer_->finish(lanes_within(memory, {}, writer_->scratch_bytes()), observer);
  return files_of_output(partial_.result_folder() / output_.path.filename());
}

void FileSink::convert_file(Index memory, const Observer& observer) {
  const std::unique_ptr<Image> floats = open_image(staging_path());
  const Tiling bands(grid_.box(), piece());
  VoxelRange range;
  std::mutex mutex;
  parallel_lanes(bands.count(), lanes_within(memory, piece(), 0), [&](Index i, int /*lane*/) {
    observer.check_stop();
    const std::vector<float> voxels = floats->values(bands[i]);
    const VoxelRange found = range_of(voxels.data(), std::ssize(voxels));
    const std::scoped_lock lock(mutex);
    range.merge(found);
  });
  convert(
      range, [&](const Box& box, float* out) { floats->read(box, out); }, memory, observer);
}

void FileSink::convert(VoxelRange range, const std::function<void(const Box&, float*)>& fill, Index memory,
                       const Observer& observer) {
  set_range(range);
  write_all(fill, {.budget = memory}, observer);
}

void FileSink::write_all(const std::function<void(const Box&, float*)>& fill, SavingMemory memory,
                         const Observer& observer) {
  const Tiling pieces(grid_.box(), piece());
  std::vector<std::vector<float>> lanes(
      lanes_within(memory.budget, piece(), writer_->scratch_bytes() + memory.fill_bytes));
  parallel_lanes(pieces.count(), static_cast<int>(lanes.size()), [&](Index i, int lane) {
    observer.check_stop();
    lanes[lane].assign(pieces[i].count(), 0);
    fill(pieces[i], lanes[lane].data());
    write(pieces[i], lanes[lane].data());
  });
}

Index save_volume(const Output& output, const Grid& grid, const Guard& guard, bool force, const Observer& observer,
                  const std::function<void(const Box&, float*)>& fill, SavingMemory memory) {
  Partial partial(output.path);
  FileSink sink(output, grid, partial, guard);
  partial.complete_publishing();
  require_free_volume(output.path, guard, force);
  partial.lock();
  if (!partial.job().empty())
    throw InputError(partial.folder().string() + " holds an unfinished reconstruction; choose another output");
  try {
    sink.start();
    sink.write_all(fill, memory, observer);
    sink.commit(grid.box().z);
    const std::vector<fs::path> results = sink.finish(memory.budget, observer);
    const Index clipped = partial.clipped();
    partial.publish(results, files_of_output(output.path));
    return clipped;
  } catch (...) {
    if (!partial.is_publishing()) partial.discard();
    throw;
  }
}

}  // namespace tomonest::io
