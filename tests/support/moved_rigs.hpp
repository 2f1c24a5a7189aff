#pragma once

#include <functional>

#include "reconstruction/geometry/shift_rows.hpp"
#include "tests/support/lab_files.hpp"

namespace tomonest::test {

/// Gets the share of the scan that has passed, and a source of normal numbers.
using Way = std::function<ShiftRow(double, const std::function<double()>&)>;

Rig moved(Rig rig, const Way& way);

/// In pixels RMS.
Way jitter(double across, double up);

/// The RMS error of the found shifts in some views, across and up, without what only moves the sample.
std::array<double, 2> shift_errors(const Rig& rig, const Cured& cured, Range views = {0, kMaxViews});

}  // namespace tomonest::test
