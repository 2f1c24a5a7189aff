#include "reconstruction/views/correction/phase_retrieval.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/numerics.hpp"
#include "reconstruction/geometry/cylinder.hpp"
#include "reconstruction/geometry/orbit.hpp"

namespace tomonest {
namespace {

constexpr const char* kKey = "corrections.paganin";
/// Planck's constant times the speed of light.
constexpr double kKevMm = 1.23984198e-6;
/// The filter's kernel falls off like exp(-distance / its length), so this many lengths leave out 5e-5 of it. Sampling
/// adds a tail that falls with the square of the distance, which needs some pixels however short the length is.
constexpr double kLengths = 10;
constexpr double kLeastPadding = 32;
/// An image is this many halos high, so that most of it is kept.
constexpr Index kHalosInImage = 8;
/// With its padding, a view may have so many times the pixels of a square detector, within these bounds. A longer
/// kernel leaves nothing of the image, and its transforms would take hours.
constexpr double kMostPadding = 16;
constexpr double kSmallImagePixels = 1 << 22;
constexpr double kMostImagePixels = 1 << 28;

}  // namespace

NearField near_field(const Paganin& paganin, const Scan& scan) {
  const View& view = scan.views[0];
  double magnification = 1;
  std::optional<double> distance_mm = paganin.distance_mm;
  if (scan.beam == Beam::cone) {
    const double to_detector = foot_of(scan, view).distance_mm;
    const Orbit orbit = find_orbit(flattened(scan));
    const double to_axis = orbit.radius_mm / dot(orbit.poses[0].along, normal_of(view));
    magnification = to_detector / to_axis;
    if (!distance_mm) distance_mm = to_detector - to_axis;
  }
  if (!distance_mm)
    throw InputError(kKey, "in a parallel beam, paganin needs distance_mm: from the sample to the detector");
  if (!(paganin.delta_beta > 0 && paganin.energy_kev > 0 && *distance_mm > 0))
    throw InputError(kKey,
                     "paganin's delta_beta, energy_kev and distance from the sample to the detector must be positive");
  return {.wavelength_mm = kKevMm / paganin.energy_kev,
          .distance_mm = *distance_mm / magnification,
          .pixel_width_mm = norm(view.column_step) / magnification,
          .pixel_height_mm = norm(view.row_step) / magnification};
}

PhaseRetrieval PhaseRetrieval::plan(const Paganin& paganin, const Scan& scan) {
  const NearField field = near_field(paganin, scan);
  const double length_mm = std::sqrt(field.wavelength_mm * field.distance_mm * paganin.delta_beta / (4 * kPi));
  const double in_columns = length_mm / field.pixel_width_mm;
  const double in_rows = length_mm / field.pixel_height_mm;
  const double padding = std::ceil(std::max(kLengths * in_columns, kLeastPadding));
  const double halo = std::ceil(std::max(kLengths * in_rows, kLeastPadding));
  const auto side = static_cast<double>(std::max(scan.columns, scan.rows));
  const double most_pixels = std::clamp(kMostPadding * side * side, kSmallImagePixels, kMostImagePixels);
  const double band_rows = std::min(static_cast<double>(scan.rows), halo);
  if (!((static_cast<double>(scan.columns) + 2 * padding) * (band_rows + 2 * halo) < most_pixels)) {
    throw InputError(kKey,
                     fmt::format("paganin would blur over {:.0f} pixels, which is past the limit; are the distance and "
                                 "pixel_mm in mm, and the energy in keV?",
                                 std::max(in_columns, in_rows)));
  }

  const auto halos = static_cast<Index>(2 * halo);
  const Index width = fft_length(scan.columns + static_cast<Index>(2 * padding));
  const Index most_band = fft_length(kHalosInImage * halos / 2) - halos;
  const Index band = ceil_div(scan.rows, ceil_div(scan.rows, most_band));
  const Index height = fft_length(band + halos);
  const auto squared_angle = [](double length, Index size) {
    return static_cast<float>(std::pow(2 * kPi * length / static_cast<double>(size), 2));
  };
  return {.detector_columns = static_cast<int>(scan.columns),
          .detector_rows = static_cast<int>(scan.rows),
          .width = static_cast<int>(width),
          .height = static_cast<int>(height),
          .band = static_cast<int>(band),
          .halo = static_cast<int>(halo),
          .across = squared_angle(in_columns, width),
          .down = squared_angle(in_rows, height)};
}

}  // namespace tomonest
