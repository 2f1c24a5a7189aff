#pragma once

#include <optional>
#include <vector>

#include "reconstruction/geometry/circular.hpp"
#include "reconstruction/views/correction/calibration.hpp"

namespace tomonest {

/// Line integrals of some views, averaged down to a few bands of rows. Alignment works on it.
struct Sinogram {
  /// Radians in [0, 2 pi), rising.
  std::vector<double> angles;
  int columns = 0;
  int bands = 0;
  /// Where sample (0, 0) lies on the full detector, and the pixels between samples.
  double first_column = 0, first_row = 0, column_step = 1, row_step = 1;
  std::vector<float> values;
  /// On a helix: for each view, the rows of the full detector by which the source has risen. Else empty.
  std::vector<double> rises;

  float* view(Index i) { return values.data() + i * bands * columns; }
  const float* view(Index i) const { return values.data() + i * bands * columns; }
};

/// Reads the views that have others opposite them, thinned out to `most_views`, and with their
/// motion and the detector's lean undone. Of a helix it reads the middle turn.
Sinogram read_sinogram(const ProjectionSource& source, const CircularGeometry& geometry, const PixelRules& rules,
                       Index most_views, Index most_bytes, const Observer& observer);

/// With half the columns, and at most `most_bands` bands.
Sinogram halved(const Sinogram& sinogram, int most_bands);

/// The mean of a whole turn, as two equal views half a turn apart; nothing if the turn is not whole. Even in a cone, it
/// is exactly its own mirror image about the axis. `pixel_aspect` is a pixel's height over its width.
std::optional<Sinogram> mean_of_turn(const Sinogram& sinogram, double pixel_aspect);

/// How much more attenuation the mean view has on one side of `column` than on the other, as far as both reach, as a
/// share of its whole range. About the axis of a whole turn it is 0.
double imbalance(const Sinogram& sinogram, double column);

/// Blurs each view enough that interpolation no longer changes its noise, which would pull a fit to half pixels.
void smooth(Sinogram& sinogram);

}  // namespace tomonest
