#pragma once

#include <cmath>

#include "reconstruction/core/views.hpp"
#include "reconstruction/geometry/scan.hpp"
#include "reconstruction/views/correction/corrections.hpp"

namespace tomonest {

/// The parallel beam that has a scan's fringes. By Fresnel's scaling, a cone is one with a shorter distance and smaller
/// pixels.
struct NearField {
  double wavelength_mm = 0;
  double distance_mm = 0;
  double pixel_width_mm = 0;
  double pixel_height_mm = 0;
};

NearField near_field(const Paganin& paganin, const Scan& scan);

/// The step of a Preparation that applies Paganin's filter. It has a stage of its own on each device, and no rule.
///
/// A view is filtered in bands of rows that the detector alone decides, so that no slab changes them. A band's image is
/// the input of one FFT: its rows with a halo above and below, and with the detector's edges repeated.
struct PhaseRetrieval {
  /// Of the detector, of an image, and the rows of a band and of its halo.
  int detector_columns = 0, detector_rows = 0;
  int width = 0, height = 0;
  int band = 0, halo = 0;
  /// The filter is 1 / (1 + across i^2 + down j^2) at frequency (i, j) of an image.
  float across = 0, down = 0;

  /// `scan` is binned.
  static PhaseRetrieval plan(const Paganin& paganin, const Scan& scan);

  Index columns() const { return detector_columns; }
  Range bands_of(Range rows) const { return {rows.begin / band, ceil_div(rows.end, band)}; }
  Range rows_needed(Range rows) const {
    const Range bands = bands_of(rows);
    return Range{bands.begin * band - halo, bands.end * band + halo} & Range{0, detector_rows};
  }
  static Index neighbours() { return 0; }
  static Index bytes() { return 0; }

  /// The detector's column at `x` of an image. The FFT is circular, so the padding's second half lies before column 0.
  TOMONEST_HOST_DEVICE int column_at(int x) const {
    return 2 * x >= detector_columns + width ? 0 : nearest_in(x, detector_columns);
  }

  /// The same for a row of band `number`.
  TOMONEST_HOST_DEVICE int row_at(int number, int y) const {
    return nearest_in(number * band - halo + (y < band + 2 * halo ? y : band + 2 * halo - 1), detector_rows);
  }

  /// With the inverse transform's scale. `i` and `j` are at most half of the image.
  TOMONEST_HOST_DEVICE float factor(int i, int j) const {
    const auto x = static_cast<float>(i);
    const auto y = static_cast<float>(j);
    return 1 / ((1 + across * x * x + down * y * y) * static_cast<float>(width) * static_cast<float>(height));
  }

  TOMONEST_HOST_DEVICE static float transmission_of(float line_integral) { return expf(-line_integral); }

  /// What the filter leaves at or below zero is opaque, to the limit of float32 in an FFT.
  TOMONEST_HOST_DEVICE static float line_integral_of(float transmission) {
    constexpr float kLeast = 1e-7F;
    return -logf(transmission < kLeast ? kLeast : transmission);
  }
};

/// What Paganin's method undoes: replaces a view's line integrals by those that its wave shows after Fresnel's
/// propagation.
void add_fringes(float* view, Index columns, Index rows, const NearField& field, double delta_beta);

}  // namespace tomonest
