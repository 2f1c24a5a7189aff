#pragma once

#include "io/json.hpp"
#include "job/job.hpp"
#include "reconstruction/core/cluster.hpp"

namespace tomonest {

struct RunOptions {
  /// Replace an existing output.
  bool force = false;
  /// Keep a finished output of this job, and refuse to start again over another job's OUTPUT.partial.
  bool resume = false;
  /// Plan, and write nothing.
  bool dry_run = false;
  /// Publish nothing if inspection finds a fault in the scan.
  bool strict = false;
  /// With `resume`: start again, where OUTPUT.partial is that of another job.
  bool may_restart = false;
  /// If it is set, it is called once the files are open and the cures are found, before any device is chosen.
  std::function<void(const Job&)> when_open;
};

/// Reconstructs a config's scan into its output. Returns the report that docs/commands.md describes.
/// All processes of `cluster` call it alike; the report is whole on rank 0.
Json reconstruct(io::Config config, const RunOptions& options, const Observer& observer,
                 Cluster& cluster = one_process());

}  // namespace tomonest
