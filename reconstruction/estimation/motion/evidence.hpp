#pragma once

#include "reconstruction/core/series.hpp"
#include "reconstruction/estimation/motion/joint_fit.hpp"

// What tells a departure from noise, and from the faults that imitate one.
namespace tomonest::motion {

/// The departures that stand clear of the noise in a fit that has not had them, with its volume held. A fit of any
/// other would only line up the views' noise.
Freedoms hinted_by(const JointFit& fit);

/// How much better one fit is than another.
struct Gain {
  /// `with` has fitted `free`.
  Gain(const JointFit& without, const JointFit& with, Freedoms free);

  /// Noise could not have given it, in a scan with details to go by.
  bool is_clear() const;
  /// Nor in a scan without any.
  bool is_strong() const;
  /// Nor could beam hardening or scatter.
  bool is_beyond_imitation() const;

  /// The share of the misfit.
  double left;
  /// The misfit that has gone, over what a decoy takes away in all views together.
  double strength;
};

/// The misfit that a departure would add by what is new in it from one view to the next. No fault of the values
/// imitates that. It is 0 unless it is far beyond the error, and that part's RMS is at least `least_size`.
double gain_of_jitter(const JointFit& fit, Freedoms free, Freedom freedom, double least_size);

/// For each view but the first: how much its residual differs from that of the view before it. A whole turn has one
/// more, from its last view to its first.
Series steps_of(const JointFit& fit, bool is_closed);

/// Whether the largest of the steps `before` a cure has gone `after` it.
bool ends_jumps(const Series& before, const Series& after);

}  // namespace tomonest::motion
