#pragma once

#include "reconstruction/estimation/cures/trial.hpp"

namespace tomonest {

// The steps of an examination. Each takes the cure that the scan proves, if there is one, and returns what it cannot
// cure. docs/inspection.md has their methods.

/// Gives each view a flat between the groups that were taken before and after it.
void cure_drifting_flats(Trial& trial);
/// Stuck pixels, starved rays and zingers.
void cure_pixels(Trial& trial);
/// Returns whether it has.
bool cure_rings(Trial& trial);

void cure_radians(Trial& trial);
/// Transposes images that the axis lies across. Returns whether opposite views have settled which way is right.
bool cure_orientation(Trial& trial);
/// The same where the stated axis lies beyond the images' width.
void cure_axis_off_the_detector(Trial& trial);
/// The axis, the roll and the sense of rotation.
Findings cure_axis(Trial& trial);
Cure by_negated_angles(const Trial& trial);
/// The sign of a tilt.
void cure_tilt(Trial& trial);

Findings choose_method(Trial& trial);

}  // namespace tomonest
