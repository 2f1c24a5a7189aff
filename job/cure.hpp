#pragma once

#include <optional>
#include <string>

#include "io/json.hpp"
#include "job/job.hpp"
#include "reconstruction/core/cluster.hpp"
#include "reconstruction/estimation/examination.hpp"

namespace tomonest {

// The rule of docs/inspection.md, as every whole job follows it.

struct CureOptions {
  /// No cure sets it.
  std::string held_key;
  /// Inspect the scan, even if no finding could withhold its volume.
  bool always_inspects = false;
};

struct Diagnosis {
  Cures cures;
  /// Absent if it is left to the reconstruction, which then inspects the rows that it reads anyway.
  std::optional<Inspection> inspection;
  /// As in an Examination.
  std::string advice;
};

/// Sets the keys that the job's config leaves to be found, and warns of each finding that is left. Rank 0 decides for
/// all of a cluster, and only it gets the inspection.
Diagnosis cure(Job& job, const CureOptions& options, const Observer& observer, Cluster& cluster = one_process());

/// Those of `findings` that keep the volume from being published.
Findings withholding(const Findings& findings, const io::InspectionConfig& config);

Json json_of(const Findings& findings);
Json json_of(const Cures& cures);

}  // namespace tomonest
