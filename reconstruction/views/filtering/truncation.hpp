#pragma once

#include <array>
#include <vector>

#include "reconstruction/views/correction/survey.hpp"
#include "reconstruction/views/field_of_view.hpp"

namespace tomonest {

/// The factors that continue a row from its end values: before its first column, and after its last.
using Tails = std::array<std::vector<float>, 2>;

/// In pixels, from the axis to the detector's first edge and to its last.
std::array<double, 2> half_widths(const FieldOfView& field);

/// An edge that sees air has no tail, nor has a half fan's short side. A tail follows the profile of a uniform cylinder
/// that has as much of its thickness left at that edge as the survey found.
Tails truncation_tails(const FieldOfView& field, const Survey& survey, Truncation mode);

/// Those of a uniform cylinder about the axis.
Tails cylinder_tails(const FieldOfView& field, double radius_mm);

}  // namespace tomonest
