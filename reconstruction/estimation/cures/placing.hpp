#pragma once

#include "reconstruction/estimation/cures/trial.hpp"
#include "reconstruction/estimation/motion/estimate.hpp"

namespace tomonest {

/// A scan whose geometry and lighting have been settled.
struct Placed {
  Trial trial;
  /// Those of its geometry.
  Findings findings;
  motion::Estimate estimate;
  /// It is known which way the images are to be turned.
  bool is_upright = false;

  /// Whether a finding of the trial's inspection is known to be false, or is among `findings` if it is true.
  bool overrules(const Finding& finding) const;
};

/// For a finding of a jump or of a wrong layout: whether it was only the motion that gave it.
bool is_explained(const Finding& finding, const motion::Estimate& estimate);

/// The orientation, the axis, the tilt, the lighting, the motion and the detector's place. Each can hide another.
Placed place(const Trial& given);

}  // namespace tomonest
