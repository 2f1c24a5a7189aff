#include "job/geometry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "io/config/field.hpp"
#include "io/formats/txrm.hpp"
#include "io/scanner/hdf_scan.hpp"
#include "io/scanner/rtk.hpp"
#include "io/text/numbered_files.hpp"
#include "io/text/table.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/estimation/rise.hpp"
#include "reconstruction/geometry/cylinder.hpp"
#include "reconstruction/geometry/orbit.hpp"
#include "reconstruction/views/correction/calibration.hpp"

namespace tomonest {
namespace {

template <class T>
std::vector<T> pick(const std::vector<T>& all, const std::vector<Index>& places) {
  std::vector<T> picked;
  picked.reserve(places.size());
  for (const Index place : places) picked.push_back(all[place]);
  return picked;
}

/// One entry for each projection, from a list that has one for each projection or for each frame of the stack.
template <class T>
std::vector<T> for_projections(const std::vector<T>& all, const Projections& scan, const char* what) {
  if (all.size() == scan.frames.size()) return all;
  if (std::ssize(all) == scan.source->image().info().size[2]) return pick(all, scan.frames);
  throw InputError(fmt::format("there are {} {} for {} projections", all.size(), what, scan.frames.size()));
}

/// From a list that may run through all of a dataset's time points.
std::vector<double> at_time_point(std::vector<double> all, const Projections& scan, std::optional<Index> time_point) {
  const Index frames = scan.source->image().info().size[2];
  if (!time_point || std::ssize(all) != frames * scan.time_points) return all;
  return {all.begin() + *time_point * frames, all.begin() + (*time_point + 1) * frames};
}

std::vector<double> angles_of(const io::Config& config, const Projections& scan, io::Guard& guard) {
  const io::AnglesConfig& angles = config.geometry.angles;
  const auto own = [&](std::vector<double> all) {
    return for_projections(at_time_point(std::move(all), scan, config.projections.time_point), scan, "angles");
  };
  const Index count = std::ssize(scan.frames);
  if (angles.count && *angles.count != count) {
    throw InputError(
        fmt::format("count is {}, but there are {} projections. If the scan was aborted, give its step in "
                    "place of arc or last, and no count",
                    *angles.count, count));
  }
  if (angles.step) return even_angles(count, angles.start, *angles.step);
  if (angles.arc) return even_angles(count, angles.start, *angles.arc / static_cast<double>(count));
  if (angles.last)
    return even_angles(count, angles.start,
                       (*angles.last - angles.start) / static_cast<double>(std::max<Index>(count - 1, 1)));
  if (!angles.list.empty()) return own(angles.list);
  if (const std::optional<fs::path> file = angles.file ? angles.file : scan.txrm_file; file && io::is_txrm(*file)) {
    guard.watch(*file);
    return own(io::read_txrm(*file).angles_deg);
  }
  if (!angles.file && (!scan.datasets || scan.datasets->angles.empty())) {
    throw InputError("this key is required, as in {start: 0, arc: 360}");
  }
  const std::optional<io::HdfPath> hdf =
      angles.file ? io::HdfPath::parse(angles.file->string()) : io::HdfPath{scan.hdf_file, scan.datasets->angles};
  guard.watch(hdf ? hdf->file : *angles.file);
  return own(hdf ? io::read_hdf_angles(*hdf) : io::parse_angles(io::read_utf8(*angles.file), angles.file->string()));
}

/// `views` are the user's numbers for `angles`.
void check_angles(const std::vector<double>& angles, const std::vector<Index>& views, const io::Field& field) {
  std::vector<Index> bad;
  for (std::size_t i = 0; i < angles.size(); ++i) {
    if (!(std::abs(angles[i]) < 1e9)) bad.push_back(views[i]);
  }
  if (!bad.empty()) {
    field.fail(fmt::format(
        "{}: the angle is not finite, or is past 1e9 degrees. Leave such views out with projections.views.skip",
        name_numbers("view", bad)));
  }
  const auto [low, high] = std::minmax_element(angles.begin(), angles.end());
  if (angles.size() > 1 && *low == *high) field.fail("all views have the same angle");
}

/// Returns whether the file has it.
bool find_pixel_size(CircularGeometry& circular, const Projections& scan, bool transposed) {
  const auto pixel = scan.datasets ? io::read_hdf_pixel_mm(scan.hdf_file, *scan.datasets) : std::nullopt;
  if (!pixel) return false;
  std::tie(circular.pixel_width_mm, circular.pixel_height_mm) = *pixel;
  if (transposed) std::swap(circular.pixel_width_mm, circular.pixel_height_mm);
  return true;
}

/// Half a pixel at the object, beyond which a stage's position is more than its encoder's noise.
double stage_tolerance_mm(const CircularGeometry& circular, bool in_pixels) {
  constexpr double kUsualPixelMm = 0.02;
  return (in_pixels ? kUsualPixelMm : circular.pixel_at_axis_mm()) / 2;
}

io::RtkDetector rtk_detector(const io::Config& config, const ImageSource& source, const Observer& observer) {
  const io::ImageInfo& info = source.image().info();
  const StackShape shape = source.shape();
  const CircularGeometry& given = config.geometry.circular;
  const bool turned = config.projections.transpose || config.projections.flip_columns || config.projections.flip_rows;
  if (info.spacing && turned)
    throw InputError("the images' header places their pixels, so transpose and flip do not apply");
  if (!info.spacing && !config.geometry.has_pixel_size)
    throw InputError("the images do not state their pixel size; give pixel_mm too");
  const Vec3 pitch = info.spacing.value_or(Vec3{given.pixel_width_mm, given.pixel_height_mm, 1});
  if (config.geometry.has_pixel_size && std::abs(pitch.x / given.pixel_width_mm - 1) > 1e-4) {
    observer.warn(fmt::format("with rtk, the images' own pixel size of {} mm is used, and not pixel_mm", pitch.x));
  }
  io::RtkDetector detector{shape.columns, shape.rows, {}, pitch.x * info.axes[0], pitch.y * info.axes[1]};
  const Vec3 centred = -0.5 * static_cast<double>(shape.columns - 1) * detector.column_step -
                       0.5 * static_cast<double>(shape.rows - 1) * detector.row_step;
  // To RTK, a header with a spacing and no origin has its first pixel at 0.
  if (info.spacing && !info.origin)
    observer.warn("the images' header has no origin, so their first pixel lies at 0, as in RTK");
  detector.first_pixel = info.origin.value_or(info.spacing ? Vec3{} : centred);
  return detector;
}

Scan scan_in(const io::Config& config, const Projections& projections, const fs::path& path, const Observer& observer) {
  const StackShape shape = projections.source->shape();
  const Beam beam = config.geometry.circular.beam;
  Scan scan = config.geometry.rtk ? io::rtk_scan(io::parse_rtk(io::read_file(path), path.string()),
                                                 rtk_detector(config, *projections.source, observer))
                                  : scan_from_vectors(beam, shape.columns, shape.rows,
                                                      io::parse_vectors(io::read_utf8(path), path.string()));
  if (config.document.find("geometry.beam") != nullptr && scan.beam != beam)
    throw InputError("its beam is not that of geometry.beam");
  scan.views = pick(for_projections(scan.views, projections, "views"), projections.kept);
  validate(scan);
  if (config.geometry.circular.detector == Detector::cylinder) curve_about_source(scan);
  if (config.settings.method == Method::fbp && config.settings.filter != Filter::none) find_orbit(flattened(scan));
  return scan;
}

/// From the stored images' columns and rows to those that the config makes of them.
ShiftRows oriented(const std::vector<std::array<double, 2>>& shifts, const io::ProjectionsConfig& config) {
  ShiftRows rows;
  for (auto [across, down] : shifts) {
    if (config.transpose) std::swap(across, down);
    rows.push_back({config.flip_columns ? -across : across, config.flip_rows ? -down : down});
  }
  return rows;
}

/// A length is one on the detector.
ShiftRows in_pixels(io::ShiftTable table, const io::Config& config, const CircularGeometry& orbit) {
  const std::array pixel_mm{orbit.pixel_width_mm, orbit.pixel_height_mm};
  for (int axis = 0; axis < 2; ++axis) {
    const std::optional<double> unit_mm = table.unit_mm[axis];
    if (!unit_mm) continue;
    if (config.output.in_pixels)
      throw InputError("they are lengths, and a pixel's size is not known; give geometry.pixel_mm");
    for (auto& shift : table.shifts) shift[axis] *= *unit_mm / pixel_mm[axis];
  }
  return std::move(table.shifts);
}

ShiftRows shifts_of(const io::Config& config, const CircularGeometry& orbit, io::Guard& guard) {
  if (!config.geometry.shifts) return config.geometry.listed_shifts;
  const fs::path& file = *config.geometry.shifts;
  guard.watch(file);
  return io::is_txrm(file) ? oriented(io::read_txrm(file).shifts, config.projections)
                           : in_pixels(io::parse_shifts(io::read_utf8(file), file.string()), config, orbit);
}

/// The images say in which sense the sample moves along their columns, and that it does.
std::vector<double> rises_of(io::Translation translation, const io::Config& config, const Projections& projections,
                             const CircularGeometry& orbit, const Observer& observer) {
  const auto refuse = [&](const char* reason) {
    throw InputError(fmt::format("{}: the sample moves by {:.4g} mm during the scan, but {}", translation.name,
                                 translation.travel_mm, reason));
  };
  if (config.output.in_pixels) refuse("a pixel's size is not known; give geometry.pixel_mm");
  const StackShape shape = projections.source->shape();
  Corrections plain{
      .values = config.corrections.values, .flat = projections.flats.mean, .dark = projections.darks.mean};
  plain.estimate_white_level = plain.values == Values::intensity && plain.flat.empty();
  Calibration calibration = lay_out(plain, shape);
  measure(calibration, plain, *projections.source, {}, {});
  std::vector<double> rows;
  for (const double mm : translation.mm) rows.push_back(mm / (orbit.shrink() * orbit.pixel_height_mm));
  const Rise rise = rise_in_images(*projections.source, calibration.host_rules(), rows);
  if (rise != Rise::as_given && rise != Rise::reversed)
    refuse("the images do not show it rise or fall. For a helical scan give geometry.helix_mm_per_turn, or 0 for none");
  // So short a way was hardly meant as a helix.
  if (translation.travel_mm < orbit.shrink() * orbit.pixel_height_mm * static_cast<double>(shape.rows)) {
    observer.warn(
        fmt::format("{}: the sample moves by {:.4g} mm along the axis. That is undone, and the volume shows it where "
                    "it was halfway",
                    translation.name, translation.travel_mm));
  }
  for (double& mm : translation.mm) mm *= rise == Rise::reversed ? -1 : 1;
  return translation.mm;
}

}  // namespace

std::vector<double> read_angles(const io::Config& config, const Projections& projections, io::Guard& guard) {
  return io::Field(config.document)["geometry.angles_deg"].blame([&] { return angles_of(config, projections, guard); });
}

CircularGeometry circular_geometry(io::Config& config, const Projections& projections,
                                   const std::vector<double>& all_angles_deg, io::Guard& guard, Findings& doubts,
                                   const Observer& observer) {
  const io::Field section = io::Field(config.document)["geometry"];
  CircularGeometry orbit = config.geometry.circular;
  const bool named = projections.series.size() == all_angles_deg.size();
  orbit.angles_deg =
      named ? io::angles_for_files(projections.series, all_angles_deg, observer, doubts) : all_angles_deg;
  if (orbit.rises()) orbit.angles_deg = section["angles_deg"].blame([&] { return unwrapped_angles(orbit.angles_deg); });
  // A view keeps its height, whichever others are left out.
  std::vector<double> rises_mm;
  for (std::size_t i = 0; orbit.rises() && i < projections.kept.size(); ++i)
    rises_mm.push_back(orbit.rise_of(projections.kept[i]));
  orbit.rises_mm = std::move(rises_mm);
  orbit.angles_deg = pick(orbit.angles_deg, projections.kept);
  check_angles(orbit.angles_deg, projections.kept, section["angles_deg"]);
  if (!config.geometry.has_pixel_size && !find_pixel_size(orbit, projections, config.projections.transpose)) {
    observer.warn("geometry.pixel_mm is not given, so lengths are in pixels and values are per pixel");
    config.output.count_in_pixels();
  }
  if (config.geometry.shifts || !config.geometry.listed_shifts.empty()) {
    section["shifts"].blame([&] {
      set_shift_rows(orbit,
                     pick(for_projections(shifts_of(config, orbit, guard), projections, "shifts"), projections.kept));
    });
  }
  if (projections.datasets) {
    const auto translation = io::read_translation(
        projections.hdf_file, *projections.datasets, projections.source->frames(),
        projections.source->image().info().size[2], stage_tolerance_mm(orbit, config.output.in_pixels));
    if (translation && !section["helix_mm_per_turn"])
      orbit.rises_mm = rises_of(*translation, config, projections, orbit, observer);
  }
  return orbit;
}

Scan listed_scan(const io::Config& config, const Projections& projections, io::Guard& guard, const Observer& observer) {
  const fs::path listed = config.geometry.rtk ? *config.geometry.rtk : *config.geometry.vectors;
  guard.watch(listed);
  return io::Field(config.document)["geometry"][config.geometry.rtk ? "rtk" : "vectors"].blame(
      [&] { return scan_in(config, projections, listed, observer); });
}

}  // namespace tomonest
