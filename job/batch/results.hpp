#pragma once

#include <mutex>
#include <optional>

#include "io/json.hpp"
#include "job/batch/scans.hpp"
#include "job/batch/small_slices.hpp"
#include "volume/greys.hpp"

namespace tomonest {

/// What became of a batch's scans, as a page and as JSON in its folder. Many threads may call it.
class BatchResults {
 public:
  /// Throws an InputError if a file that is not an earlier batch's has the place of either.
  BatchResults(const fs::path& folder, const fs::path& config, const std::vector<BatchScan>& scans, bool one_range);

  /// The range that an earlier run in this folder has found.
  std::optional<GreyRange> earlier_range() const;
  void set_range(GreyRange range);

  /// `entry` adds to the scan's name. The files are saved as often as that costs little.
  void add(Index scan, const Json& entry, std::vector<SmallSlice> slices);
  /// Returns the report.
  Json save();

 private:
  void write_files();

  fs::path page_path_, report_path_;
  bool one_range_;
  Json earlier_;
  Stopwatch watch_;
  std::mutex mutex_;
  Json report_;
  std::vector<std::vector<SmallSlice>> slices_;
  double next_save_ = 0;
};

}  // namespace tomonest
