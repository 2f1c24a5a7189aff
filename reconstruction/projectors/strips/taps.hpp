#pragma once

#include <array>

namespace tomonest::strips {

/// A texel is made from this many pixels, of which `kTapsBefore` come before the one that it falls on.
inline constexpr int kTaps = 8;
inline constexpr int kTapsBefore = 3;
/// Places between two pixels are rounded to this many.
inline constexpr int kPhases = 64;

/// For each phase, the weights of the pixels. They add up to one.
using Taps = std::array<std::array<float, kTaps>, kPhases>;

/// Lanczos-3 down a column, sharpened or smoothed until a voxel keeps the share `noise` of white noise's variance,
/// wherever it lies between two rows. The voxel interpolates between texels `rows_apart`, at any phase; 0 if it takes
/// one.
Taps row_taps(double rows_apart, double noise);

/// The same along a row, for noise that has been through the ramp filter. `noise` is a share of what linear
/// interpolation alone would keep.
Taps column_taps(double noise);

/// The gain for a wave of `frequency` cycles a pixel, averaged over the phases.
double response(const Taps& taps, double frequency);

/// The share of that wave's power that reaches a voxel in one view, in any form. The voxel lies `place` past a pixel,
/// and `apart` is as for `row_taps`.
double power(const Taps& taps, double place, double apart, double frequency);

}  // namespace tomonest::strips
