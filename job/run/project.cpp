#include "job/run/project.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/config/field.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/hdf5.hpp"
#include "io/formats/open.hpp"
#include "io/formats/txrm.hpp"
#include "io/output/file_sink.hpp"
#include "io/output/replace.hpp"
#include "io/scanner/rtk.hpp"
#include "io/text/table.hpp"
#include "io/text/text_file.hpp"
#include "job/job.hpp"
#include "job/run/pixel_parts.hpp"
#include "job/work_folders.hpp"
#include "reconstruction/core/machine.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/budgets.hpp"
#include "reconstruction/xray_transform.hpp"
#include "volume/distribution.hpp"
#include "volume/resampled.hpp"

namespace tomonest {
namespace {

/// By the geometry alone, or else by the images.
Index count_views(const io::Config& config, io::Guard& guard) {
  const io::GeometryConfig& geometry = config.geometry;
  const io::AnglesConfig& angles = geometry.angles;
  if (geometry.vectors)
    return std::ssize(io::parse_vectors(io::read_utf8(*geometry.vectors), geometry.vectors->string())) / 12;
  if (geometry.rtk) return std::ssize(io::parse_rtk(io::read_file(*geometry.rtk), geometry.rtk->string()));
  if (angles.count) return *angles.count;
  if (!angles.list.empty()) return std::ssize(angles.list);
  if (angles.file && !io::HdfPath::parse(angles.file->string()) && !io::is_txrm(*angles.file))
    return std::ssize(io::parse_angles(io::read_utf8(*angles.file), angles.file->string()));
  try {
    return std::ssize(open_projections(config, guard).frames);
  } catch (const InputError& error) {
    io::Field(config.document)["geometry.angles_deg"].fail(fmt::format(
        "give the number of views, as in {{arc: 360, count: 720}}; the images do not tell it ({})", error.what()));
  }
}

Job open_job(const Projection& wanted, io::Config config, const Observer& observer) {
  config.settings.filter = Filter::none;  // so that any trajectory will do
  config.settings.method = Method::fbp;
  if (!wanted.detector) return {std::move(config), observer};
  if (config.geometry.unknowns.axis || config.geometry.unknowns.roll)
    throw InputError("with --detector there are no images to align, so axis_column and roll_deg cannot be auto");
  const auto blank = [&](const io::Config& read, io::Guard& guard) {
    return blank_projections(read, {(*wanted.detector)[0], (*wanted.detector)[1], count_views(read, guard)}, guard);
  };
  return {std::move(config), observer, blank};
}

/// Of the detector's pixel, in the scan's unit of length, for a volume that counts pixels.
double pixel_size(const Job& job, const fs::path& path) {
  if (job.circular && job.circular->beam == Beam::parallel) return job.circular->pixel_width_mm;
  throw InputError(path.string() + " counts pixels, and the scan counts mm; give it its size with convert --voxel-mm");
}

/// What the file does not state is the config's.
Grid grid_of(io::ImageInfo info, const Job& job, const fs::path& path) {
  if (info.spacing && job.config.output.in_pixels)
    throw InputError(path.string() + " is in mm, but the scan is in pixels; give geometry.pixel_mm");
  if (info.place_in_pixels && info.scale.unit == "1/pixel") {
    info.spacing = pixel_size(job, path) * info.place_in_pixels->spacing;
    info.origin = pixel_size(job, path) * info.place_in_pixels->origin;
  }
  Request request = job.request;
  request.grid.size = info.size;
  if (info.spacing) request.grid.voxel_mm = info.spacing;
  Grid grid = job.traced([&] { return resolve_grid(request); });
  if (info.origin) grid.center_mm = grid.center_mm + (*info.origin - grid.origin());
  return grid;
}

/// By its values, for a file that names no unit. They are otherwise taken to be attenuation.
bool is_in_hounsfield_units(const io::Image& image, const fs::path& path, std::optional<double> water_per_mm,
                            const Observer& observer) {
  // No material attenuates this many times as much as water.
  constexpr double kDensest = 500;
  if (!image.info().scale.unit.empty()) return image.info().scale.unit == "HU";
  const Summary values = summary_of(image, image.info().box(), observer);
  if (looks_like_hounsfield(values)) return true;
  if (!water_per_mm || std::max(values.range.high, -values.range.low) < kDensest * *water_per_mm) return false;
  throw InputError(
      fmt::format("{} names no unit, and its values from {:.4g} to {:.4g} are neither like 1/mm nor like "
                  "Hounsfield units. For 1/mm, remove output.water_per_mm; for the other, add ValueUnit = HU to a "
                  "MetaImage's header",
                  path.string(), values.range.low, values.range.high));
}

/// From the volume's values to attenuation, in the scan's unit of length.
io::ValueScale attenuation_of(const io::Image& image, const Job& job, const fs::path& path, const Observer& observer) {
  const std::optional<double> water = job.config.output.water_per_mm;
  if (image.info().scale.unit == "1/pixel") return {.slope = 1 / pixel_size(job, path)};
  if (!is_in_hounsfield_units(image, path, water, observer)) return {};
  if (!water) throw InputError(path.string() + " is in Hounsfield units; give output.water_per_mm");
  return {.slope = *water / 1000, .intercept = *water};
}

bool is_all_zero(const Store& store) {
  const Tiling bands(store.box(), band_of_rows({.size = {store.box().x.end, store.box().y.end, 1}}));
  std::vector<float> values;
  for (Index i = 0; i < bands.count(); ++i) {
    values.resize(bands[i].count());
    store.read(bands[i], values.data());
    if (std::ranges::any_of(values, [](float value) { return value != 0; })) return false;
  }
  return true;
}

/// In host memory if that leaves some of `spare_bytes`, which it lowers, and otherwise in a temporary file.
Store scratch_store(std::array<Index, 3> size, Index& spare_bytes) {
  const Index floats = size[0] * size[1] * size[2];
  if (floats * kFloatBytes > spare_bytes) return {size, TemporaryFolder().open("", floats)};
  spare_bytes -= floats * kFloatBytes;
  return {size, new_host_storage(floats)};
}

void load_volume(const io::Image& image, const fs::path& path, const io::ValueScale& scale, const Store& volume,
                 Index spare_bytes, const Observer& observer) {
  const Tiling cells(volume.box(), {.x = kMaxSide, .y = image.grain().y, .z = image.grain().z});
  const Index lanes =
      std::clamp<Index>(spare_bytes / (3 * cells[0].count() * kFloatBytes + image.scratch_bytes()), 1, thread_count());
  parallel_lanes(cells.count(), static_cast<int>(lanes), [&](Index i, int /*lane*/) {
    observer.check_stop();
    std::vector<float> voxels = image.values(cells[i]);
    for (float& voxel : voxels) {
      voxel = static_cast<float>(voxel * scale.slope + scale.intercept);
      if (!std::isfinite(voxel)) throw InputError(path.string() + " has voxels that are not finite");
    }
    volume.write(cells[i], voxels.data());
  });
}

}  // namespace

Json project(const Projection& wanted, io::Config config, const Observer& observer) {
  const Stopwatch watch;
  io::writer_for(wanted.stack);
  Job job = open_job(wanted, std::move(config), observer);
  std::unique_ptr<io::Image> image = io::open_volume(wanted.volume);
  if (image->info().axes != io::ImageInfo{}.axes) image = upright(std::move(image));
  for (const fs::path& file : image->files()) job.guard.watch(file);
  io::require_free_volume(wanted.stack, job.guard, wanted.force);
  job.resolve_alignment(observer);
  const Scan& scan = job.request.scan;
  const Grid grid = grid_of(image->info(), job, wanted.volume);

  // The volume and the views may take half of a budget that is not small. The rest is for the work on them.
  constexpr Index kSmallBudget = 64 * kMiB;
  Settings settings = job.request.settings;
  const Index budget = host_budget(settings.host_memory, available_host_memory(), 1);
  const Index for_stores = budget < kSmallBudget ? 0 : budget / 2;
  Index spare_bytes = for_stores;
  const Store volume = scratch_store(grid.size, spare_bytes);
  const Store views = scratch_store({scan.columns, scan.rows, scan.view_count()}, spare_bytes);
  const PixelParts parts(scan, grid);
  // Strips take views in pairs.
  const Store pair =
      parts.are_whole() ? Store() : scratch_store({parts.scan().columns, parts.scan().rows, 2}, spare_bytes);
  settings.host_memory = budget - (for_stores - spare_bytes);
  XrayTransform transform(parts.scan(), grid, settings, observer);
  load_volume(*image, wanted.volume, attenuation_of(*image, job, wanted.volume, observer), volume, settings.host_memory,
              observer);
  if (parts.are_whole()) transform.forward(volume, views);
  for (Index first = 0; !parts.are_whole() && first < scan.view_count(); first += 2) {
    observer.check_stop();
    const Store batch = pair.first_layers(std::min<Index>(2, scan.view_count() - first)).numbered_from(first);
    transform.forward(volume, batch);
    parts.join(batch, views);
  }
  if (is_all_zero(views) && !is_all_zero(volume)) {
    throw InputError(fmt::format(
        "no ray meets anything in {}, whose centre lies at {:.4g} mm; is that a place on a "
        "scanner's table? geometry.height_mm moves the scan along z",
        wanted.volume.string(), fmt::join(std::array{grid.center_mm.x, grid.center_mm.y, grid.center_mm.z}, ", ")));
  }

  const Grid stack{.size = {scan.columns, scan.rows, scan.view_count()},
                   .voxel_mm = {norm(scan.views[0].column_step), norm(scan.views[0].row_step), 1}};
  io::save_volume({.path = wanted.stack,
                   .type = io::usual_type(wanted.stack),
                   .unit = "",
                   .in_pixels = job.config.output.in_pixels},
                  stack, job.guard, wanted.force, observer,
                  [&](const Box& box, float* pixels) { views.read(box, pixels); });
  return {{"output", wanted.stack.string()},
          {"views", scan.view_count()},
          {"detector", {scan.columns, scan.rows}},
          {"device", name_of(transform.gpus().empty() ? Device::cpu : Device::cuda)},
          {"sampling", name_of(transform.sampling())},
          {"seconds", watch.seconds()}};
}

}  // namespace tomonest
