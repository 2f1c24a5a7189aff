#pragma once

#include "io/job/cluster.hpp"
#include "io/job/job.hpp"
#include "io/job/report.hpp"

namespace tomonest::io {

struct RunOptions {
  /// Replace an existing output.
  bool force = false;
  /// Continue OUTPUT.partial, if there is one.
  bool resume = false;
  /// Plan, and write nothing.
  bool dry_run = false;
};

/// Reconstructs a config's scan into its output. Returns the report that docs/commands.md describes.
/// All processes of `cluster` call it alike; the report is whole on rank 0.
Json reconstruct(Config config, const RunOptions& options, const Observer& observer, Cluster& cluster);

}  // namespace tomonest::io
