#pragma once

#include <array>
#include <cmath>

#include "reconstruction/core/index.hpp"

namespace tomonest::strips {

/// A texel is made from this many pixels, of which `kTapsBefore` come before the one that it falls on.
inline constexpr int kTaps = 8;
inline constexpr int kTapsBefore = 3;
/// Places between two pixels are rounded to this many.
inline constexpr int kPhases = 64;

/// For each phase, the weights of the pixels. They add up to one.
using Taps = std::array<std::array<float, kTaps>, kPhases>;

/// The noise's correlation between two pixels, by their distance. Beyond its end there is none.
using Covariance = std::array<double, std::size_t{2} * kTaps>;

/// The gain of a mean over `pixels`, for a wave of up to half a cycle a pixel.
double mean_response(double pixels, double frequency);

/// Of white noise after such a mean, and after the ramp filter too if it is `filtered`.
Covariance averaged_noise(double pixels, bool filtered);

/// Lanczos-3 down a column, sharpened or smoothed until a voxel keeps the share `noise` of a pixel's variance, wherever
/// it lies between two rows. The voxel interpolates between texels `rows_apart`, at any phase; 0 if it takes one.
Taps row_taps(double rows_apart, double noise, const Covariance& covariance = {1});

/// The same along a row. `noise` is a share of what linear interpolation between the pixels would keep.
Taps column_taps(double noise, const Covariance& covariance);

/// Where a view's resampled columns lie between its pixels. It differs from view to view, so that every voxel gets the
/// same blur. The step is the plastic number's, which is unrelated to the golden ratio of the strips' phase.
inline double column_phase(Index view) { return std::fmod(0.7548776662466927 * static_cast<double>(view), 1); }

/// The gain for a wave of `frequency` cycles a pixel, averaged over the phases.
double response(const Taps& taps, double frequency);

/// The share of that wave's power that reaches a voxel in one view, in any form. The voxel lies `place` past a pixel,
/// and `apart` is as for `row_taps`.
double power(const Taps& taps, double place, double apart, double frequency);

}  // namespace tomonest::strips
