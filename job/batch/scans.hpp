#pragma once

#include <optional>

#include "io/config/document.hpp"
#include "job/failure.hpp"
#include "reconstruction/core/observer.hpp"
#include "volume/greys.hpp"

namespace tomonest {

struct BatchScan {
  /// No other has it. It may hold slashes, and is the folder of the scan's volume.
  std::string name;
  /// The batch's config, with this scan's files and views.
  io::Document config;
  /// Set if it could not even be listed.
  std::optional<Failure> failure;
};

/// One for each time point of each of `paths`, or of the config's own scan if there are none. docs/batch.md has the
/// rules. Unless `views_each` is 0, every so many views are a time point.
std::vector<BatchScan> list_scans(const io::Document& config, const std::vector<fs::path>& paths, Index views_each,
                                  const Observer& observer);

/// The range that holds those of all volumes, in their stored unit. Each scan is reconstructed for it, and
/// nothing is written. Scans with findings count only if there are no others. Nothing if no scan can be reconstructed.
std::optional<GreyRange> common_range(const std::vector<BatchScan>& scans, const Observer& observer);

}  // namespace tomonest
