#include "job/run/simulate.hpp"

#include <fmt/format.h>

#include <atomic>
#include <random>
#include <span>

#include "io/config/config.hpp"
#include "io/config/document.hpp"
#include "io/output/file_sink.hpp"
#include "io/output/replace.hpp"
#include "io/text/table.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/geometry/shift_rows.hpp"
#include "reconstruction/methods/request.hpp"
#include "reconstruction/views/correction/corrections.hpp"
#include "reconstruction/views/correction/phase_retrieval.hpp"

namespace tomonest {
namespace {

/// The counts of air. With fewer photons than the second, its noise would pass the top of 16 bits within five sigmas.
constexpr double kWhiteLevel = 60000;
constexpr double kFewestPhotons = 3000;

/// Fringes may be brighter than air.
constexpr double kWhiteLevelWithFringes = 20000;
constexpr const char* kConfigTitle = "A simulated scan.";

/// The detector is as far behind the axis as the source is before it.
constexpr double kMagnification = 2;

Index rows_of(const Simulation& s) { return s.rows > 0 ? s.rows : s.size; }

double white_level_of(const Simulation& s) { return s.fringes ? kWhiteLevelWithFringes : kWhiteLevel; }

/// A helix passes the volume's height, and goes on for half a turn at each end.
double arc_of(const Simulation& s) {
  if (s.arc_deg || s.pitch == 0) return s.arc_deg.value_or(360);
  return 360 * std::ceil(static_cast<double>(s.size) / (std::abs(s.pitch) * static_cast<double>(rows_of(s))) + 1);
}

bool moves(const Simulation& s) { return s.jitter > 0 || s.drift != 0 || s.wobble_deg != 0; }

ShiftRows shifts_of(const Simulation& s, Index views) {
  // A drift slows down as the instrument warms up. This is its time constant, as a share of the scan.
  constexpr double kWarming = 0.4;
  constexpr double kWobblesInScan = 3;
  ShiftRows rows(moves(s) ? views : 0);
  std::mt19937_64 random(s.seed);
  std::uniform_real_distribution<double> draw(-s.jitter, s.jitter);
  for (Index view = 0; view < std::ssize(rows); ++view) {
    const double time = static_cast<double>(view) / static_cast<double>(views);
    const double drift = s.drift * std::expm1(-time / kWarming) / std::expm1(-1 / kWarming);
    const double phase = 2 * kPi * kWobblesInScan * time;
    const double turn = s.wobble_deg * std::sin(phase);
    // The axis leans about the volume's lower face.
    const double lean = radians(turn) * static_cast<double>(s.size) / 2;
    rows[view] = {draw(random) + drift + lean, draw(random) + drift, turn, s.wobble_deg * std::cos(phase)};
  }
  return rows;
}

CircularGeometry geometry_of(const Simulation& s, double extent_mm) {
  const bool cone = s.beam == Beam::cone;
  const Index in_turn = s.size * 3 / 2;
  const double turns = s.pitch != 0 ? std::abs(arc_of(s)) / 360 : 1;
  const double wanted = s.views > 0 ? static_cast<double>(s.views) : std::ceil(turns * static_cast<double>(in_turn));
  if (!(wanted <= kMaxViews)) throw InputError(fmt::format("{} views are past the limit of {}", wanted, kMaxViews));
  const auto views = static_cast<Index>(wanted);
  const double pixel = (cone ? kMagnification : 1) * extent_mm / static_cast<double>(s.size);
  const double source = cone ? s.source_distance * extent_mm : 0;
  CircularGeometry geometry{
      .beam = s.beam,
      .source_to_axis_mm = source,
      .source_to_detector_mm = kMagnification * source,
      .pixel_width_mm = pixel,
      .pixel_height_mm = pixel,
      .angles_deg = even_angles(views, 0, arc_of(s) / static_cast<double>(views)),
      .axis_column = 0.5 * static_cast<double>(s.size - 1) + s.axis_offset,
      .roll_deg = s.roll_deg,
      .tilt_deg = s.tilt_deg,
      .detector = s.detector,
      .helix_mm_per_turn = s.pitch * extent_mm * static_cast<double>(rows_of(s)) / static_cast<double>(s.size),
      .height_mm = s.height_mm};
  set_shift_rows(geometry, shifts_of(s, views));
  return geometry;
}

std::string config_text(const Simulation& s, const CircularGeometry& geometry, const Grid& grid) {
  using io::Node;
  io::Document config;
  config.set("version", Node::number(io::kConfigVersion));
  config.set("projections.files", Node::string("projections/view_*.tif"));
  if (s.type == PixelType::uint16) {
    config.set("projections.white_level", Node::number(white_level_of(s)));
  } else {
    config.set("projections.values", Node::word(name_of(Values::line_integrals)));
  }
  if (s.beam == Beam::cone) {
    config.set("geometry.source_to_axis_mm", Node::number(geometry.source_to_axis_mm));
    config.set("geometry.source_to_detector_mm", Node::number(geometry.source_to_detector_mm));
  } else {
    config.set("geometry.beam", Node::word(name_of(s.beam)));
  }
  config.set("geometry.pixel_mm", Node::number(geometry.pixel_width_mm));
  config.set("geometry.angles_deg", Node::map({{"start", Node::number(0)}, {"arc", Node::number(arc_of(s))}}));
  config.set("geometry.axis_column", Node::number(geometry.axis_column_in(s.size)));
  config.set("geometry.roll_deg", Node::number(s.roll_deg));
  for (const auto& [key, value] : {std::pair{"geometry.height_mm", s.height_mm},
                                   {"geometry.helix_mm_per_turn", geometry.helix_mm_per_turn},
                                   {"geometry.tilt_deg", s.tilt_deg}}) {
    if (value != 0) config.set(key, Node::number(value));
  }
  if (s.detector != Detector::flat) config.set("geometry.detector", Node::word(name_of(s.detector)));
  if (moves(s)) config.set("geometry.shifts", Node::string("shifts.txt"));
  if (s.stripes) config.set("corrections.stripes", Node::word("true"));
  if (s.fringes) {
    config.set("corrections.paganin", Node::map({{"delta_beta", Node::number(s.fringes->delta_beta)},
                                                 {"energy_kev", Node::number(s.fringes->energy_kev)},
                                                 {"distance_mm", Node::number(*s.fringes->distance_mm)}}));
  }
  config.set("volume.size", io::node_of(grid.size));
  config.set("volume.voxel_mm", Node::number(grid.voxel_mm.x));
  config.set("output.volume", Node::string("volume.mha"));
  return config.root().to_yaml({kConfigTitle});
}

/// A stuck, a partial, a non-linear and a wide stripe. `progress` is the share of the scan that has gone by.
void add_stripes(std::span<float> view, Index columns, double progress) {
  for (auto row = view.begin(); row != view.end(); row += columns) {
    row[columns * 28 / 100] = 0.3F;
    row[columns * 37 / 100] += progress < 0.3 ? 0.1F : 0;
    row[columns * 45 / 100] *= 1.15F;
    for (Index column = columns * 58 / 100; column < columns * 60 / 100; ++column) row[column] += 0.05F;
  }
}

/// From line integrals to what the files hold.
void expose(const Simulation& s, Index view, std::span<float> pixels) {
  const bool counts = s.type == PixelType::uint16;
  if (s.photons > 0) count_photons(pixels, s.photons, s.seed, view);
  if (s.photons == 0 && !counts) return;
  for (float& pixel : pixels) {
    const float transmission = s.photons > 0 ? pixel / static_cast<float>(s.photons) : std::exp(-pixel);
    pixel = counts ? static_cast<float>(white_level_of(s)) * transmission : -std::log(transmission);
  }
}

/// The user names only the folder, so its config and its true volume go only if they are a simulation's.
void require_free_folder(const Simulation& s, const fs::path& views, const io::Guard& guard) {
  io::require_free_volume(views, guard, s.force);
  const bool simulated = !io::files_of_output(views).empty();
  std::vector names{"scan.yaml", "truth.mha"};
  if (moves(s)) names.push_back("shifts.txt");
  for (const char* name : names) {
    const fs::path file = io::without_detours(s.folder / name);
    guard.require_free(file, s.force);
    const fs::path config = file.parent_path() / "scan.yaml";
    if (simulated || !fs::exists(file) ||
        (fs::exists(config) && io::read_text(config).starts_with(fmt::format("# {}", kConfigTitle))))
      continue;
    throw InputError(file.string() + " is not part of a simulation, so even --force does not replace it");
  }
}

}  // namespace

fs::path simulate(const Simulation& simulation, const Observer& observer) {
  const io::PhantomFile phantom = io::load_phantom(simulation.phantom);
  const double voxel = phantom.extent_mm / static_cast<double>(simulation.size);
  const Grid grid{
      {simulation.size, simulation.size, simulation.size}, {voxel, voxel, voxel}, {0, 0, simulation.height_mm}};
  validate(grid);
  if (simulation.type != PixelType::uint16 && simulation.type != PixelType::float32)
    throw InputError("--type is uint16 or float32");
  if (simulation.type == PixelType::uint16 && simulation.photons > 0 && simulation.photons < kFewestPhotons) {
    throw InputError(fmt::format(
        "with fewer than {} photons the noise of air would overflow uint16; add --type float32", kFewestPhotons));
  }
  const CircularGeometry geometry = geometry_of(simulation, phantom.extent_mm);
  const Scan scan = make_scan(geometry, simulation.size, rows_of(simulation));
  resolve_grid({.scan = scan});
  const NearField field = simulation.fringes ? near_field(*simulation.fringes, scan) : NearField{};
  fs::path config = simulation.folder / "scan.yaml";
  io::Output projections{
      .path = simulation.folder / "projections" / "view_%05d.tif", .type = simulation.type, .unit = ""};
  io::Guard guard;
  if (simulation.phantom != "shepp-logan") guard.protect(simulation.phantom);
  require_free_folder(simulation, projections.path, guard);

  if (is_integer(simulation.type)) projections.range = {0, 65535};
  const Grid stack{
      {scan.columns, scan.rows, scan.view_count()}, {geometry.pixel_width_mm, geometry.pixel_height_mm, 1}, {}};
  std::atomic<Index> done = 0;
  io::save_volume(projections, stack, guard, simulation.force, observer, [&](const Box& box, float* pixels) {
    if (simulation.tube) {
      project(phantom.shapes, *simulation.tube, scan, box.z.begin, simulation.oversample, pixels);
    } else {
      project(phantom.shapes, scan, box.z.begin, simulation.oversample, pixels);
    }
    const std::span view(pixels, box.count());
    if (simulation.fringes) add_fringes(pixels, scan.columns, scan.rows, field, simulation.fringes->delta_beta);
    if (simulation.stripes)
      add_stripes(view, scan.columns, static_cast<double>(box.z.begin) / static_cast<double>(scan.view_count()));
    expose(simulation, box.z.begin, view);
    observer.progress(++done, scan.view_count());
  });
  if (simulation.truth) {
    io::save_volume({.path = simulation.folder / "truth.mha"}, grid, guard, simulation.force, observer,
                    [&](const Box& box, float* voxels) { voxelize(phantom.shapes, grid, box, 2, voxels); });
  }
  if (moves(simulation)) io::save_file(simulation.folder / "shifts.txt", io::format_shifts(shift_rows_of(geometry)));
  io::save_file(config, config_text(simulation, geometry, grid));
  return config;
}

}  // namespace tomonest
