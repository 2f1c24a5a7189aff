#include "io/volume/file_sink.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>

#include "io/formats/formats.hpp"
#include "io/formats/open.hpp"
#include "io/volume/replace.hpp"
#include "reconstruction/analysis/statistics.hpp"
#include "reconstruction/error.hpp"
#include "reconstruction/host_buffer.hpp"
#include "reconstruction/parallel.hpp"

namespace tomonest::io {
namespace {

ImageInfo info_of(const Grid& grid, const Output& output, PixelType type, ValueScale scale) {
  ImageInfo info;
  info.in_pixels = output.in_pixels;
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

double in_output_unit(const Output& output, double per_mm) {
  return output.water_per_mm ? 1000 * (per_mm / *output.water_per_mm - 1) : per_mm;
}

ValueScale scale_of(const Output& output) {
  ValueScale scale{1, 0, output.water_per_mm ? "HU" : output.unit};
  if (!output.range) return scale;
  const auto [least, most] = limits_of(output.type);
  const auto [low, high] = *output.range;
  scale.slope = high > low ? (high - low) / (most - least) : 1;
  scale.intercept = low - least * scale.slope;
  return scale;
}

/// Returns the voxels that did not fit the type.
Index encode_and_write(Writer& writer, const Output& output, const ValueScale& scale, const Box& box,
                       const float* voxels) {
  if (output.type == PixelType::float32 && !output.water_per_mm) {
    writer.write(box, voxels);
    return 0;
  }
  const double offset = (in_output_unit(output, 0) - scale.intercept) / scale.slope;
  const double gain = (output.water_per_mm ? 1000 / *output.water_per_mm : 1) / scale.slope;
  const std::pair<double, double> limits = limits_of(output.type);
  return visit_type(output.type, [&](auto zero) {
    using Stored = decltype(zero);
    std::vector<Stored> stored(box.count());
    Index clipped = 0;
    for (std::size_t i = 0; i < stored.size(); ++i) {
      const double exact = voxels[i] * gain + offset;
      const double wanted = std::is_integral_v<Stored> ? std::nearbyint(exact) : exact;
      const double held = std::clamp(wanted, limits.first, limits.second);
      clipped += held != wanted ? 1 : 0;
      stored[i] = static_cast<Stored>(held);
    }
    writer.write(box, stored.data());
    return clipped;
  });
}

int lanes_within(Index memory, CellShape piece, Index scratch_bytes) {
  return static_cast<int>(
      std::clamp<Index>(memory / (2 * piece.x * piece.y * piece.z * kFloatBytes + scratch_bytes), 1, thread_count()));
}

}  // namespace

FileSink::FileSink(Output output, const Grid& grid, const Partial& partial, const Guard& guard)
    : output_(std::move(output)), grid_(grid), partial_(partial), guard_(guard), clipped_by_slice_(grid.size[2]) {
  // Hounsfield units are whole numbers by custom.
  if (output_.water_per_mm && output_.type == PixelType::int16 && !output_.range)
    output_.range = limits_of(output_.type);
  scale_ = scale_of(output_);
  writer_ = staged() ? writer_for(staging_path())(staging_path(), info_of(grid, output_, PixelType::float32, {}), {})
                     : final_writer(scale_);
}

std::unique_ptr<Writer> FileSink::final_writer(const ValueScale& scale) const {
  return writer_for(output_.path)(partial_.result_folder() / output_.path.filename(),
                                  info_of(grid_, output_, output_.type, scale), partial_.work_folder());
}

Index FileSink::scratch_bytes() const {
  const CellShape cell = piece();
  const bool encodes = !staged() && (output_.type != PixelType::float32 || output_.water_per_mm);
  return writer_->scratch_bytes() + (encodes ? cell.x * cell.y * cell.z * bytes_of(output_.type) : 0);
}

void FileSink::write(const Box& box, const float* voxels) {
  if (staged()) return writer_->write(box, voxels);
  clipped_by_slice_[box.z.begin] += encode_and_write(*writer_, output_, scale_, box, voxels);
}

void FileSink::commit(Range slices) {
  guard_.require_unchanged();
  writer_->sync();
  Index clipped = 0;
  for (Index z = slices.begin; z < slices.end; ++z) clipped += clipped_by_slice_[z];
  partial_.mark_done(slices, clipped);
}

Index FileSink::disk_bytes() const { return writer_->disk_bytes() + (staged() ? final_writer({})->disk_bytes() : 0); }

void FileSink::require_space(Index needed) const {
  std::error_code fault;
  const fs::space_info space = fs::space(partial_.folder(), fault);
  if (fault || space.capacity == 0 || static_cast<Index>(space.available) >= needed) return;
  throw MachineError(fmt::format("not enough disk space for {}: it needs {}, and {} is free", output_.path.string(),
                                 format_bytes(needed), format_bytes(static_cast<Index>(space.available))));
}

void FileSink::start() {
  require_space(disk_bytes() - partial_.disk_bytes());
  partial_.clear();
  writer_->create();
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
  if (!partial_.remaining(grid_.box().z).empty() || !writer_->holds(grid_.box().z))
    throw MachineError(partial_.folder().string() + " lost some slices; try --resume");
  if (staged()) {
    convert_floats(memory, observer);
  } else {
    writer_->finish(lanes_within(memory, piece(), writer_->scratch_bytes()), observer);
  }
  return files_of_output(partial_.result_folder() / output_.path.filename());
}

void FileSink::convert_floats(Index memory, const Observer& observer) {
  const std::unique_ptr<Image> floats = open_image(staging_path());
  const Tiling bands(grid_.box(), piece());
  Moments extremes;
  std::mutex mutex;
  parallel_lanes(bands.count(), lanes_within(memory, piece(), 0), [&](Index i, int /*lane*/) {
    observer.check_stop();
    const std::vector<float> voxels = floats->values(bands[i]);
    const auto [low, high] = std::minmax_element(voxels.begin(), voxels.end());
    const std::scoped_lock lock(mutex);
    extremes.merge({0, 0, *low, *high});
  });
  Output ranged = output_;
  ranged.range = {in_output_unit(output_, extremes.minimum), in_output_unit(output_, extremes.maximum)};
  const ValueScale scale = scale_of(ranged);
  const std::unique_ptr<Writer> writer = final_writer(scale);
  const Tiling pieces(grid_.box(), writer->piece());
  const int lanes = lanes_within(memory, writer->piece(), writer->scratch_bytes());
  writer->create();
  parallel_lanes(pieces.count(), lanes, [&](Index i, int /*lane*/) {
    observer.check_stop();
    encode_and_write(*writer, ranged, scale, pieces[i], floats->values(pieces[i]).data());
  });
  writer->sync();
  writer->finish(lanes, observer);
}

void save_volume(const Output& output, const Grid& grid, const Guard& guard, bool force, const Observer& observer,
                 const std::function<void(const Box&, float*)>& fill) {
  Partial partial(output.path);
  FileSink sink(output, grid, partial, guard);
  partial.complete_publishing();
  require_free_volume(output.path, guard, force);
  partial.lock();
  if (!partial.job().empty())
    throw InputError(partial.folder().string() + " holds an unfinished reconstruction; choose another output");
  try {
    sink.start();
    const Tiling pieces(grid.box(), sink.piece());
    parallel_for(pieces.count(), [&](Index i) {
      observer.check_stop();
      std::vector<float> voxels(pieces[i].count());
      fill(pieces[i], voxels.data());
      sink.write(pieces[i], voxels.data());
    });
    sink.commit(grid.box().z);
    const std::vector<fs::path> results = sink.finish(available_host_memory() / 2, observer);
    partial.publish(results, files_of_output(output.path));
  } catch (...) {
    if (!partial.is_publishing()) partial.discard();
    throw;
  }
}

}  // namespace tomonest::io
