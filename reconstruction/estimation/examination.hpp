#pragma once

#include <string>

#include "reconstruction/estimation/axis/alignment.hpp"
#include "reconstruction/estimation/configured_scan.hpp"
#include "reconstruction/estimation/inspection/inspection.hpp"
#include "reconstruction/estimation/motion/estimate.hpp"

namespace tomonest {

struct Examination {
  /// In the order in which their keys are to be set.
  Cures cures;
  /// Of the cured scan. Its findings are those that are left.
  Inspection inspection;
  /// What the user may know better than the scan tells. Mostly empty.
  std::string advice;
};

/// Finds a scan's faults, and the cures that the scan proves. None of them sets `held_key`. The result does not depend
/// on the count of threads.
Examination examine(const ConfiguredScan& scan, const std::string& held_key, const Observer& observer);

struct GeometryExamination {
  motion::Estimate estimate;
  /// The keys that would apply it, whether or not the config states them.
  Cures cures;
};

/// A thorough search for motion and the detector's place, and for nothing else. With `cures_images`, it looks past the
/// faults of frames, pixels and lighting that a run would cure. Shifts and turns make up for an axis or a roll that is
/// not among the `unknowns`.
GeometryExamination examine_geometry(const ConfiguredScan& scan, bool cures_images, Unknowns unknowns,
                                     const Observer& observer);

/// Only what `beam_hardening` and `metal` ask to be found. It inspects nothing.
Examination examine_beam(const ConfiguredScan& scan, const Observer& observer);

/// For a config that says `offset: auto`. Throws an InputError if no vacuum shows.
Cure measure_offset(const ConfiguredScan& scan, const Observer& observer);

}  // namespace tomonest
