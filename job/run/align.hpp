#pragma once

#include "io/json.hpp"
#include "job/job.hpp"
#include "reconstruction/estimation/beads/beads.hpp"
#include "reconstruction/estimation/motion/estimate.hpp"

namespace tomonest {

/// What `align` finds, whatever the config states.
struct Aligned {
  /// From opposite rays, or from the reprojections where those prove another geometry.
  Alignment axis;
  /// Its geometry is the job's own if nothing is proven.
  motion::Estimate estimate;
  /// The keys that apply both, but for the shifts.
  Keys keys;
  /// For all projections. Empty unless the views move.
  ShiftRows shifts;
};

Aligned align_job(const Job& job, const Observer& observer);
Json json_of(const Aligned& found);

struct BeadAlignment {
  beads::Measurement measurement;
  Keys keys;
};

BeadAlignment align_by_beads(const Job& job, double spacing_mm, const Observer& observer);
Json json_of(const beads::Measurement& found);

}  // namespace tomonest
