#pragma once

#include "reconstruction/estimation/cures/trial.hpp"
#include "reconstruction/estimation/motion/estimate.hpp"

namespace tomonest {

// The steps of an examination. Each takes the cure that the scan proves, if there is one, and returns what it cannot
// cure. docs/inspection.md has their methods.

/// What is wrong with single frames and pixels.
void cure_images(Trial& trial);
/// The level of the air, its drift, and slits.
void cure_lighting(Trial& trial);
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
/// The same from a quick look, which needs a circular geometry. `is_settled` says whether `cure_axis` would look no
/// closer.
Findings cure_axis_quickly(Trial& trial, bool& is_settled);
Cure by_negated_angles(const Trial& trial);
/// The sign of a tilt.
void cure_tilt(Trial& trial);

/// Nothing unless the config leaves the images' orientation open.
std::optional<Trial> transposed(const Trial& trial);

/// What the config leaves to be sought by reprojection.
motion::Question question_of(const Trial& trial);
/// Motion can hide the axis of a half fan from opposite rays, so this follows an estimate's lead, once.
motion::Estimate estimate_of(const Trial& trial, const motion::Question& question);
/// A cure for each key that `found` changes, whether or not the config states it. The shifts come last.
Cures cures_of(const motion::Estimate& found, const ConfiguredScan& scan);
/// Motion and the detector's place. If the estimate settles the axis, its findings replace those `of_axis`.
Findings cure_by_reprojection(Trial& trial, const motion::Estimate& found, Findings of_axis);

/// The scan under its hardening curve, if that is to be found and can already be proven.
Trial without_hardening(const Trial& trial);

/// Beam hardening and metal. Returns advice, or nothing.
std::string cure_beam(Trial& trial);

Findings choose_method(Trial& trial);

}  // namespace tomonest
