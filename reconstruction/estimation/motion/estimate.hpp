#pragma once

#include <optional>

#include "reconstruction/estimation/motion/freedom.hpp"
#include "reconstruction/geometry/circular.hpp"
#include "reconstruction/views/prepared_scan.hpp"

// A scan's motion and its detector's place, from how its views differ from the projections of their own volume.
// docs/motion.md has the method.
namespace tomonest::motion {

struct Question {
  Freedoms sought = Freedoms().set();
  /// If the views move, their shifts are to be counted from the stated axis, and their turns from the stated roll.
  bool keeps_axis = false;
  bool keeps_roll = false;
  /// Look with more views, and do not stop at a first look that shows nothing.
  bool is_thorough = false;
};

/// A place of the axis that is worth another estimate from there.
struct Lead {
  double axis_column = 0;
  double roll_deg = 0;
};

struct Estimate {
  /// With all that was found. The shifts are in it only if it `moves`.
  CircularGeometry geometry;
  /// Those that this geometry and detector could show, and those that they do.
  Freedoms possible, proven;
  /// In the job's pixels: how far each departure moves the edge of the field. For those of a view, it is the RMS.
  std::array<double, kFreedoms> sizes{};
  /// In the config's units.
  std::array<double, kFreedoms> errors{};
  /// As a share of that under the stated geometry.
  double misfit_left = 1;
  /// The same misfit, as a share of the views themselves.
  double unexplained = 0;
  /// No view is left that does not follow on from its neighbour.
  bool ends_jumps = false;
  /// Where a fit with motion has gone so far that it proves nothing.
  std::optional<Lead> lead;

  bool moves() const { return (proven & kOfViews).any(); }
};

/// It depends on neither the device nor the count of threads.
Estimate estimate(const PreparedScan& prepared, const CircularGeometry& geometry, const Question& question,
                  const Observer& observer);

}  // namespace tomonest::motion
