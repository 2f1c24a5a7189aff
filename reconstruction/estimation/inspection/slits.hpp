#pragma once

#include "reconstruction/estimation/inspection/air.hpp"

namespace tomonest {

/// Columns at the left or the right edge that the beam does not reach. They show in the flats, or else in `profile`.
std::optional<Finding> find_slits(const Evidence& evidence, const Profile& profile);

}  // namespace tomonest
