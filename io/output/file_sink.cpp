#include "io/output/file_sink.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "io/formats/formats.hpp"
#include "io/formats/open.hpp"
#include "io/output/extremes.hpp"
#include "io/output/replace.hpp"
#include "reconstruction/core/error.hpp"
#include "reconstruction/core/parallel.hpp"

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
  // A constant is stored as 0. Beside an offset of 32768, NIfTI's floats would lose it.
  scale.intercept = high > low ? low - least * scale.slope : low;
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
  ranged.range = output_.range_for(range);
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
  partial_.mark_done(slices, clipped_in(slices));
}

Index FileSink::clipped_in(Range slices) const {
  Index clipped = 0;
  for (Index z = slices.begin; z < slices.end; ++z) clipped += clipped_by_slice_[z];
  return clipped;
}

Index FileSink::clipped() const { return stages() ? clipped_in(grid_.box().z) : partial_.clipped(); }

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
  if (stages_in(Staging::disk)) {
    const std::unique_ptr<Image> floats = open_image(staging_path());
    convert([&](const Box& box, float* out) { floats->read(box, out); }, memory, observer);
  }
  if (stages_in(Staging::memory)) {
    const auto fill = [&](const Box& box, float* out) {
      copy_overlap(grid_.box(), floats_.data(), box, out, kFloatBytes);
    };
    convert(fill, memory, observer);
  }
  if (stages()) {
    writer_->sync();
    require_whole(true);
  }
  writer_->finish(lanes_within(memory, {}, writer_->scratch_bytes()), observer);
  return files_of_output(partial_.result_folder() / output_.path.filename());
}

void FileSink::convert(const Fill& fill, Index memory, const Observer& observer) {
  set_range(find_range(fill, {.budget = memory}, observer));
  write_all(fill, {.budget = memory}, observer);
}

void FileSink::for_each_piece(const Fill& fill, SavingMemory memory, const Observer& observer,
                              const std::function<void(const Box&, std::span<const float>)>& use) const {
  const Tiling pieces(grid_.box(), piece());
  std::vector<std::vector<float>> lanes(
      lanes_within(memory.budget, piece(), writer_->scratch_bytes() + memory.fill_bytes));
  parallel_lanes(pieces.count(), static_cast<int>(lanes.size()), [&](Index i, int lane) {
    observer.check_stop();
    lanes[lane].assign(pieces[i].count(), 0);
    fill(pieces[i], lanes[lane].data());
    require_finite(lanes[lane], output_.type);
    use(pieces[i], lanes[lane]);
  });
}

VoxelRange FileSink::find_range(const Fill& fill, SavingMemory memory, const Observer& observer) const {
  Extremes extremes(grid_.voxels(), output_.type);
  for_each_piece(fill, memory, observer,
                 [&](const Box& /*box*/, std::span<const float> voxels) { extremes.add(voxels); });
  return extremes.range();
}

void FileSink::write_all(const Fill& fill, SavingMemory memory, const Observer& observer) {
  for_each_piece(fill, memory, observer,
                 [&](const Box& box, std::span<const float> voxels) { write(box, voxels.data()); });
}

void warn_of_clipping(Index clipped, const Observer& observer) {
  if (clipped > 0) observer.warn(fmt::format("{} voxels lie outside the output's range and were clipped", clipped));
}

Saved save_volume(Output output, const Grid& grid, const Guard& guard, bool force, const Observer& observer,
                  const Fill& fill, SavingMemory memory) {
  Partial partial(output.path);
  partial.complete_publishing();
  require_free_volume(output.path, guard, force);
  // A pass to find the range costs less than floats that wait on the disk.
  if (const FileSink unranged(output, grid, partial, guard); unranged.stages())
    output.range = output.range_for(unranged.find_range(fill, memory, observer));
  FileSink sink(output, grid, partial, guard);
  partial.lock();
  if (!partial.job().empty())
    throw InputError(partial.folder().string() + " holds an unfinished reconstruction; choose another output");
  try {
    sink.start();
    sink.write_all(fill, memory, observer);
    sink.commit(grid.box().z);
    const std::vector<fs::path> results = sink.finish(memory.budget, observer);
    const Index clipped = sink.clipped();
    partial.publish(results, files_of_output(output.path));
    warn_of_clipping(clipped, observer);
    return {.range = output.range, .clipped = clipped};
  } catch (...) {
    if (!partial.is_publishing()) partial.discard();
    throw;
  }
}

}  // namespace tomonest::io
