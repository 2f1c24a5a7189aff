#include "job/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "io/config/field.hpp"
#include "io/scanner/nxtomo_motion.hpp"
#include "io/scanner/rtk.hpp"
#include "io/text/angle_table.hpp"
#include "io/text/numbered_files.hpp"
#include "io/text/table.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/geometry/orbit.hpp"
#include "reconstruction/inspection/finding.hpp"
#include "reconstruction/parallel.hpp"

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

std::vector<double> read_angles(const io::AnglesConfig& angles, const Projections& scan, io::Guard& guard) {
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
  if (!angles.list.empty()) return for_projections(angles.list, scan, "angles");
  if (!angles.file && (!scan.datasets || scan.datasets->angles.empty())) {
    throw InputError("this key is required, as in {start: 0, arc: 360}");
  }
  const std::optional<io::HdfPath> hdf =
      angles.file ? io::HdfPath::parse(angles.file->string()) : io::HdfPath{scan.hdf_file, scan.datasets->angles};
  guard.watch(hdf ? hdf->file : *angles.file);
  return for_projections(
      hdf ? io::read_hdf_angles(*hdf) : io::parse_angles(io::read_utf8(*angles.file), angles.file->string()), scan,
      "angles");
}

/// `views` are the user's numbers for `angles`.
void check_angles(const std::vector<double>& angles, const std::vector<Index>& views, const io::Field& field,
                  const Observer& observer) {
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
  if (looks_like_radians(angles)) {
    observer.warn(
        fmt::format("{}: the angles span only {:.3g} degrees; are they in radians?", field.where(), *high - *low));
  }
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
  return (in_pixels ? kUsualPixelMm : circular.shrink() * circular.pixel_width_mm) / 2;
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

Scan listed_scan(const io::Config& config, const Projections& projections, const fs::path& path,
                 const Observer& observer) {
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
  if (config.settings.method == Method::fbp && config.settings.filter != Filter::none) find_orbit(scan);
  return scan;
}

void warn_of_idle_keys(const Settings& given, const Observer& observer) {
  const Settings usual;
  const Method method = given.method;
  const std::array idle{std::pair{"strength", given.strength != usual.strength && method != Method::iterative},
                        std::pair{"passes", given.passes && method == Method::fbp},
                        std::pair{"weights", given.weights != usual.weights && method == Method::fbp},
                        std::pair{"filter", given.filter != usual.filter && method != Method::fbp},
                        std::pair{"cutoff", given.cutoff != usual.cutoff && method != Method::fbp}};
  for (const auto& [key, is_idle] : idle) {
    if (is_idle) observer.warn(fmt::format("reconstruction.{} has no effect with method: {}", key, name_of(method)));
  }
}

/// In the form that the config has, or else as a list.
io::Node negated(const io::AnglesConfig& given, std::vector<double> angles) {
  for (const auto& [key, value] : {std::pair{"step", given.step}, {"arc", given.arc}, {"last", given.last}}) {
    if (!value) continue;
    io::Node node = io::Node::map({{"start", io::Node::number(-given.start)}, {key, io::Node::number(-*value)}});
    if (given.count) node.items.emplace_back(io::Node::number(static_cast<double>(*given.count))).key = "count";
    return node;
  }
  for (double& angle : angles) angle = -angle;
  return io::Node::numbers(angles);
}

/// Nothing unless it is sure.
std::optional<double> axis_if_transposed(const io::Config& config, const Observer& observer) {
  io::Document document = config.document;
  document.set("projections.transpose", io::Node::word(config.projections.transpose ? "false" : "true"));
  for (const char* key : {"projections.crop", "geometry.axis_column", "geometry.central_row", "geometry.roll_deg"})
    document.set(key, {});
  const Observer quiet{.should_stop = observer.should_stop};
  try {
    const Job other{io::Config(document), quiet};
    const Alignment found = align(*other.source, *other.circular, other.request.corrections, {}, quiet);
    return found.axis_confidence >= kSureConfidence ? std::optional(found.axis_column) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;  // some key, such as a region of air, does not fit the transposed images
  }
}

}  // namespace

Job::Job(io::Config settings, const Observer& observer, const Opener& open)
    : config(std::move(settings)), thread_limit(limit_threads(config.settings.threads)) {
  guard.protect(config.document.path());
  warn_of_idle_keys(config.settings, observer);
  Projections projections = open(config, guard);
  source = projections.source;

  const io::Field geometry = io::Field(config.document)["geometry"];
  Scan scan;
  if (config.geometry.is_circular()) {
    all_angles_deg =
        geometry["angles_deg"].blame([&] { return read_angles(config.geometry.angles, projections, guard); });
    CircularGeometry& orbit = circular.emplace(config.geometry.circular);
    const bool named = projections.series.size() == all_angles_deg.size();
    orbit.angles_deg = pick(named ? io::angles_for_files(projections.series, all_angles_deg, observer) : all_angles_deg,
                            projections.kept);
    check_angles(orbit.angles_deg, projections.kept, geometry["angles_deg"], observer);
    if (!config.geometry.has_pixel_size && !find_pixel_size(orbit, projections, config.projections.transpose)) {
      observer.warn("geometry.pixel_mm is not given, so lengths are in pixels and values are per pixel");
      config.output.count_in_pixels();
    }
    if (projections.datasets) {
      io::require_still_sample(projections.hdf_file, *projections.datasets, source->frames(),
                               source->image().info().size[2], stage_tolerance_mm(orbit, config.output.in_pixels));
    }
    scan = traced([&] { return make_scan(orbit, source->shape().columns, source->shape().rows); });
  } else {
    const fs::path listed = config.geometry.rtk ? *config.geometry.rtk : *config.geometry.vectors;
    guard.watch(listed);
    scan = geometry[config.geometry.rtk ? "rtk" : "vectors"].blame(
        [&] { return listed_scan(config, projections, listed, observer); });
  }
  request = io::make_request(config, std::move(scan));
  request.corrections.flat = std::move(projections.flats.mean);
  request.corrections.dark = std::move(projections.darks.mean);
  request.corrections.flat_frames = std::move(projections.flats.coarse);
  request.corrections.dark_frames = std::move(projections.darks.coarse);
}

Alignment Job::find_alignment(Unknowns unknowns, const Observer& observer) const {
  if (!circular) {
    throw config.document.locate({config.geometry.rtk ? "geometry.rtk" : "geometry.vectors",
                                  "a geometry from vectors or rtk cannot be aligned; only the circular keys can"});
  }
  Alignment found = traced([&] { return align(*source, *circular, request.corrections, unknowns, observer); });
  if (found.axis_confidence >= kSureConfidence || (found.roll_found && found.roll_confidence >= kSureConfidence))
    return found;
  if (const std::optional<double> column = axis_if_transposed(config, observer)) {
    found.doubt +=
        fmt::format(". The axis lies across the images: with projections.transpose: {} it is found at column {:.2f}",
                    !config.projections.transpose, *column);
  }
  return found;
}

std::vector<std::pair<std::string, io::Node>> Job::changes_for(const Alignment& found) const {
  // A thousandth of a pixel or of a degree is well under what the data can tell.
  const auto rounded = [](double value) { return io::Node::number(std::round(value * 1000) / 1000); };
  std::vector<std::pair<std::string, io::Node>> changes;
  if (found.axis_found) changes.emplace_back("axis_column", rounded(found.axis_column));
  if (found.roll_found) changes.emplace_back("roll_deg", rounded(found.roll_deg));
  if (found.sense == Sense::reversed)
    changes.emplace_back("angles_deg", negated(config.geometry.angles, all_angles_deg));
  return changes;
}

void Job::resolve_alignment(const Observer& observer) {
  const Unknowns unknowns = config.geometry.unknowns;
  if (!circular || (!unknowns.axis && !unknowns.roll)) return;
  const Alignment found = find_alignment(unknowns, observer);
  if (unknowns.axis && !found.axis_found) {
    io::Field(config.document)["geometry"]["axis_column"].fail(found.doubt +
                                                               ". Give a number; preview --sweep helps to find it");
  }
  if (!found.doubt.empty()) observer.warn("alignment has low confidence: " + found.doubt);
  if (found.sense == Sense::reversed) {
    observer.warn(
        "the data turn the other way than angles_deg says, so the angles were negated; align --write records that");
    for (double& angle : circular->angles_deg) angle = -angle;
  }
  if (unknowns.roll) config.document.set("geometry.roll_deg", io::Node::number(0));
  for (const auto& [key, value] : changes_for(found)) config.document.set("geometry." + key, value);
  // The rounded values are used, so that the resolved config gives the same bytes.
  const io::Output output = config.output;
  config = io::Config(config.document);
  config.output = output;
  circular->axis_column = config.geometry.circular.axis_column;
  circular->roll_deg = config.geometry.circular.roll_deg;
  request.scan = make_scan(*circular, request.scan.columns, request.scan.rows);
}

}  // namespace tomonest
