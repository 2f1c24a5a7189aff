#include "volume/convert.hpp"

#include <fmt/format.h>

#include <atomic>
#include <span>

#include "io/formats/formats.hpp"
#include "io/image/adapters.hpp"
#include "io/output/file_sink.hpp"
#include "io/output/replace.hpp"
#include "volume/resampled.hpp"

namespace tomonest {
namespace {

/// For the buffers of all threads.
constexpr Index kBudget = 128 * kMiB;

io::Output output_for(const io::ImageInfo& info, const Conversion& wanted) {
  io::Output output{.path = wanted.output,
                    .type = wanted.type.value_or(io::usual_type(wanted.output)),
                    .water_per_mm = wanted.water_per_mm,
                    .unit = info.scale.unit,
                    .in_pixels = !info.spacing && !wanted.voxel_mm};
  if (wanted.voxel_mm && info.spacing)
    throw InputError("--voxel-mm is for a volume that states no voxel size, and this does");
  if (wanted.voxel_mm && output.unit == "1/pixel") output.unit = "1/mm";
  if (wanted.water_per_mm && output.unit != "1/mm" && !output.unit.empty())
    throw InputError(fmt::format("--water-per-mm needs values in 1/mm, and these are in {}", output.unit));
  if (wanted.range && !is_integer(output.type)) throw InputError("--range applies to integer types; give --type too");
  if (wanted.range) output.range = {wanted.range->low, wanted.range->high};
  return output;
}

}  // namespace

Json convert(std::unique_ptr<io::Image> volume, const Conversion& wanted, const Observer& observer) {
  const Stopwatch watch;
  const io::ImageInfo stored = volume->info();
  const io::Output output = output_for(stored, wanted);
  io::require_storable(output.path, {.type = output.type, .in_pixels = output.in_pixels});
  io::Guard guard;
  guard.watch(volume->files());
  io::require_free_volume(output.path, guard, wanted.force);

  // The output's pieces cut across the input's compressed chunks.
  const CellShape chunk = volume->grain();
  if (volume->coded_rows() > 0) volume = io::with_decoded_chunks(std::move(volume), chunk);
  std::unique_ptr<io::Image> result = binned(std::move(volume), wanted.region.value_or(stored.box()), wanted.binning);
  Index fill_bytes = result->scratch_bytes();
  if (stored.axes != io::ImageInfo{}.axes) {
    result = upright(std::move(result));
    fill_bytes += result->info().frame_bytes() + 2 * result->scratch_bytes();
  }
  // Binning makes a voxel larger than the detector's pixel, and leaves the values per pixel.
  const io::PlaceInPixels place = stored.place_in_pixels.value_or(io::PlaceInPixels{});
  const double pixel_mm = wanted.voxel_mm ? *wanted.voxel_mm / place.spacing.x : 1;
  Grid grid = result->info().grid();
  for (int axis = 0; axis < 3; ++axis) {
    grid.voxel_mm[axis] *= pixel_mm * place.spacing[axis];
    grid.center_mm[axis] = pixel_mm * (place.origin[axis] + place.spacing[axis] * grid.center_mm[axis]);
  }
  validate(grid);

  const double gain = stored.scale.unit == "1/pixel" ? 1 / pixel_mm : 1;
  const auto passes = is_integer(output.type) && !output.range ? 2.0 : 1.0;
  std::atomic<Index> done = 0;
  const auto fill = [&](const Box& box, float* voxels) {
    result->read(box, voxels);
    for (float& voxel : std::span(voxels, box.count())) voxel = static_cast<float>(gain * voxel);
    observer.progress(done += box.count(), passes * static_cast<double>(grid.voxels()));
  };
  const io::Saved saved =
      io::save_volume(output, grid, guard, wanted.force, observer, fill, {.budget = kBudget, .fill_bytes = fill_bytes});
  return {{"output", output.path.string()},
          {"size", grid.size},
          {"type", name_of(output.type)},
          {"voxel_mm", output.in_pixels ? Json() : json_of(grid.voxel_mm)},
          {"origin_mm", output.in_pixels ? Json() : json_of(grid.origin())},
          {"unit", output.stored_unit()},
          {"range", saved.range ? Json(*saved.range) : Json()},
          {"clipped_voxels", saved.clipped},
          {"seconds", watch.seconds()}};
}

}  // namespace tomonest
