#include "reconstruction/estimation/beads/beads.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reconstruction/core/series.hpp"
#include "reconstruction/estimation/beads/bundle.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest::beads {
namespace {

/// Two would give a scale, but nothing to check it by.
constexpr std::size_t kFewestBeads = 3;
constexpr std::size_t kMostTracks = 200;
constexpr Index kMostBeadViews = 360;
/// Of the views, in which a bead must stand alone.
constexpr double kLeastShareAlone = 0.1;
/// Before the tilt is fitted, spacings may differ by this share.
constexpr double kMostUneven = 0.05;
/// In the job's pixels.
constexpr double kMostResidual = 0.5;

constexpr const char* kOverlapAdvice = "Set the beads farther apart along the axis";

void require_beads(std::size_t count, const Shadows& shadows) {
  if (count >= kFewestBeads) return;
  if (shadows.merged > std::ssize(shadows.views) / 2) {
    throw InputError(fmt::format(
        "--beads: {} of {} shadows are not round, so the beads overlap, or the sample is not one of beads. {}",
        shadows.merged, shadows.merged + shadows.round, kOverlapAdvice));
  }
  throw InputError(fmt::format("--beads: too few beads. {} can be followed through the views, and it takes {}", count,
                               kFewestBeads));
}

void require_alone(const Tracks& beads, const Shadows& shadows) {
  for (std::size_t i = 0; i < beads.size(); ++i) {
    if (static_cast<double>(beads[i].sightings.size()) >= kLeastShareAlone * static_cast<double>(shadows.views.size()))
      continue;
    throw InputError(
        fmt::format("--beads: bead {} of {} overlaps another, or is out of sight, in all but {} of {} views. {}", i + 1,
                    beads.size(), beads[i].sightings.size(), shadows.views.size(), kOverlapAdvice));
  }
}

/// Returns their mean.
double require_even_spacings(const Tracks& beads) {
  const Series spacings =
      series_of({1, std::ssize(beads)}, [&](Index i) { return norm(beads[i].place - beads[i - 1].place); });
  const auto [least, most] = std::ranges::minmax(spacings);
  if (most < (1 + kMostUneven) * least) return average(spacings);
  throw InputError(
      fmt::format("--beads: from the lowest up, the {} beads are {:.3g} mm apart by the stated scale, and not evenly. "
                  "Some overlap or were missed, or they do not rise from each to the next",
                  beads.size(), fmt::join(spacings, ", ")));
}

std::bitset<kNumbers> numbers_of(const CircularGeometry& geometry) {
  const bool cone = geometry.beam == Beam::cone;
  std::bitset<kNumbers> numbers;
  numbers[kScale] = numbers[kAxisColumn] = numbers[kRoll] = true;
  numbers[kDistance] = numbers[kCentralRow] = cone;
  numbers[kSlant] = numbers[kTilt] = cone && geometry.detector == Detector::flat;
  return numbers;
}

/// Tracks alone tell all but the scale and the tilt, which only stretch the beads' places.
Bundle fit_tracks(CircularGeometry geometry, const Scan& detector, const Tracks& pieces, double sense) {
  for (double& angle : geometry.angles_deg) angle *= sense;
  Bundle bundle(geometry, detector, pieces);
  bundle.free.set(kAxisColumn).set(kRoll);
  bundle.adjust();
  bundle.free = numbers_of(geometry).reset(kScale).reset(kTilt);
  bundle.adjust();
  return bundle;
}

/// Holds each number as it was stated that the beads leave in more doubt than a drawing of the instrument would.
void hold_doubtful(Bundle& bundle, const Numbers& stated) {
  const Numbers limits(INFINITY, 0.05 * stated[kDistance], INFINITY, 0.1 * static_cast<double>(bundle.detector.rows),
                       0.5, 1, 1);
  for (const Number number : {kTilt, kSlant, kDistance, kCentralRow, kRoll}) {
    if (!bundle.free[number] || bundle.errors[number] < limits[number]) continue;
    if (number == kDistance) bundle.numbers[kScale] *= stated[number] / bundle.numbers[number];
    bundle.numbers[number] = stated[number];
    bundle.free.reset(number);
    bundle.adjust();
  }
}

}  // namespace

Measurement measure(const PreparedScan& scan, const CircularGeometry& geometry, double spacing_mm,
                    const Observer& observer) {
  const std::vector<Index> path = views_along_path(scan.full());
  std::vector<Index> views = spread_views(std::ssize(path), kMostBeadViews);
  for (Index& view : views) view = path[view];
  const Shadows shadows = find_shadows(scan, views, spacing_mm / geometry.pixel_at_axis_mm(), observer);
  if (shadows.round > std::ssize(views) * Index{kMostTracks})
    throw InputError(fmt::format("--beads: a view has over {} round shadows, which is past the limit", kMostTracks));
  Tracks pieces = follow(shadows, scan.full());
  pieces.resize(std::min(pieces.size(), kMostTracks));
  require_beads(pieces.size(), shadows);

  Measurement found;
  Bundle bundle = fit_tracks(geometry, scan.full(), pieces, 1);
  if (geometry.beam == Beam::cone) {
    Bundle reversed = fit_tracks(geometry, scan.full(), pieces, -1);
    found.is_reversed = 2 * reversed.noise < bundle.noise;
    if (found.is_reversed) bundle = std::move(reversed);
  }
  observer.check_stop();
  bundle.tracks = gather(bundle.tracks, shadows, bundle.scan());
  require_beads(bundle.tracks.size(), shadows);
  require_alone(bundle.tracks, shadows);
  bundle.adjust();

  const double scale = spacing_mm / require_even_spacings(bundle.tracks);
  bundle.numbers[kScale] *= scale;
  for (Track& bead : bundle.tracks) bead.place = triangulate(bead, bundle.scan());
  bundle.spacing_mm = spacing_mm;
  bundle.free = numbers_of(geometry);
  bundle.adjust();
  hold_doubtful(bundle, Bundle(geometry, scan.full(), {}).numbers);
  if (bundle.noise > kMostResidual * static_cast<double>(scan.corrections().binning)) {
    throw InputError(
        fmt::format("--beads: the shadows lie {:.2f} pixels from the tracks that fit best. The beads have moved, or "
                    "angles_deg is wrong",
                    bundle.residual));
  }

  const bool cone = geometry.beam == Beam::cone;
  const std::array keys{cone ? "source_to_axis_mm" : "pixel_mm",
                        "source_to_detector_mm",
                        "axis_column",
                        "central_row",
                        "roll_deg",
                        "detector_slant_deg",
                        "detector_tilt_deg"};
  for (int i = 0; i < kNumbers; ++i) {
    if (numbers_of(geometry)[i])
      found.figures.push_back(
          {keys[i], bundle.numbers[i], bundle.free[i] ? std::optional(bundle.errors[i]) : std::nullopt});
  }
  for (const Track& bead : bundle.tracks) found.beads.push_back(bead.place);
  found.residual = bundle.residual;
  return found;
}

}  // namespace tomonest::beads
