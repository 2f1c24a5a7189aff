#pragma once

#include <array>
#include <complex>
#include <vector>

#include "reconstruction/projectors/strips/taps.hpp"
#include "reconstruction/projectors/strips/upright.hpp"

namespace tomonest::strips {

/// The error that interpolation leaves in a volume of sharp edges that face every way, from the geometry alone.
///
/// By Porod's law such a volume has the power 1/f^4 at frequency f. The truth keeps of each wave what a voxel's mean
/// does. A reconstruction keeps what the interpolation does on average over the views, and the squared differences add
/// up. What varies from view to view adds streaks. Noise and the cone's artefacts are left out: both samplings share
/// those, so they bring the ratio nearer to one.
class EdgeError {
 public:
  /// `upright` must outlive it. The edges fill the cylinder in the grid, shrunk about its centre to the share `size`.
  EdgeError(const SystemGeometry& geometry, const Upright& upright, double size);

  /// The rows from one slice to the next, on the axis.
  double rows_per_slice() const { return rows_per_slice_; }
  /// The same between the two rows of a strip that a voxel samples. 0 if it takes one.
  double rows_apart() const { return upright_.level ? 0 : rows_per_slice_ / upright_.strip_rows; }
  /// The share of white noise's variance that linear interpolation between rows keeps, over the volume.
  double exact_noise() const { return exact_noise_; }

  /// The RMSE of strips in bricks of `depth` slices, over that of `exact`: the larger for pixels that take the mean
  /// over their area, and for simulated ones of 2 x 2 rays. `columns` matters only if views are sheared.
  double ratio(int depth, const Taps& rows, const Taps& columns) const;

 private:
  /// The aliases of a wave that count, on each side of it. Those of linear interpolation fade slowly.
  static constexpr int kAliases = 24;

  /// Of an interpolation, at multiples of the step of frequency, as for `response` and `power` in taps.hpp.
  struct Spectrum {
    std::vector<double> gains, powers;
  };
  /// Squared, for the two kinds of pixel.
  using Errors = std::array<double, 2>;

  struct Voxel {
    /// The mean over the views of exp(2 pi i m row), for m = 1, 2...: how far the voxel keeps its place between rows.
    std::array<std::complex<double>, kAliases> coherence;
    /// Its distance from the source over that of its brick's centre, less one: the mean and the variance over the
    /// views.
    double nearness = 0;
    double nearness_variance = 0;
    /// Its place in its brick, from -0.5 to 0.5.
    double height = 0;
  };

  Voxel sample(const SystemGeometry& geometry, Vec3 place, Vec3 in_brick);
  /// `slip_rows` is a brick's height.
  Errors errors(const Spectrum& down, const Spectrum& along, double slip_rows) const;

  const Upright& upright_;
  decltype(SystemGeometry::averaged) averaged_;
  double rows_per_slice_ = 0;
  double columns_per_voxel_ = 0;
  /// A pixel's height over its width.
  double aspect_ = 1;
  double exact_noise_ = 0;
  /// The mean over voxels and views of sin^2(pi row): 0 if they fall on rows, and 1 if halfway between.
  double between_ = 0;
  std::vector<Voxel> voxels_;
  /// The share of what varies from view to view that is left in the volume, at one cycle a pixel.
  double streaks_ = 0;
  Errors exact_{};
};

}  // namespace tomonest::strips
