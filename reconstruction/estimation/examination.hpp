#pragma once

#include <string>

#include "reconstruction/estimation/configured_scan.hpp"
#include "reconstruction/estimation/inspection/inspection.hpp"

namespace tomonest {

struct Examination {
  /// In the order in which their keys are to be set.
  Cures cures;
  /// Of the cured scan. Its findings are those that are left.
  Inspection inspection;
};

/// Finds a scan's faults, and the cures that the scan proves. None of them sets `held_key`. The result does not depend
/// on the count of threads.
Examination examine(const ConfiguredScan& scan, const std::string& held_key, const Observer& observer);

/// For a config that says `offset: auto`. Throws an InputError if no vacuum shows.
Cure measure_offset(const ConfiguredScan& scan, const Observer& observer);

}  // namespace tomonest
