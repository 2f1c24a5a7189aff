#pragma once

#include "reconstruction/estimation/motion/binned_scan.hpp"
#include "reconstruction/estimation/motion/joint_fit.hpp"

namespace tomonest::motion {

/// The departures of all views.
struct Refined {
  Departures departures;
  /// The standard errors of each view's own.
  Departures errors;
  /// The whole field, at the finest pitch at which it was fitted.
  Scene scene;
};

/// Fits `free` to finer views than those of `coarse`, and then each other view to the volume of those.
Refined refine(const BinnedScan& scan, JointFit coarse, Freedoms free);

/// Where the binned views leave the shifts in doubt, fits them anew to small regions, at finer and finer pitches down
/// to the job's own pixels. Each fit counts by its precision.
void refine_in_regions(const BinnedScan& scan, Freedoms free, Refined& found);

/// Replaces a departure of each view by a line through its neighbours in time, with as many as make the error least.
void smooth_over_time(Freedom freedom, Refined& found);

}  // namespace tomonest::motion
