#pragma once

#include <functional>

#include "reconstruction/views/correction/survey.hpp"

namespace tomonest {

/// A turn about an upright axis moves mass along the rows, and keeps each row's sum. This is true if the surveyed views
/// keep their columns' sums instead. It looks at the views for which `is_sound` holds.
bool axis_lies_across(const Survey& survey, const std::function<bool(Index)>& is_sound);

}  // namespace tomonest
