#pragma once

#include <mutex>
#include <optional>

#include "io/image/image.hpp"
#include "io/json.hpp"
#include "job/batch/scans.hpp"
#include "volume/greys.hpp"

namespace tomonest {

/// A small copy of a volume's middle slice, at its true aspect ratio.
struct SmallSlice {
  /// As in "z = 512".
  std::string label;
  Index columns = 0;
  Index rows = 0;
  std::vector<float> values;
  /// It is one of two that show what a cure has done, and has greys of its own.
  bool shows_cure = false;
};

/// Across z and across y, with at most `side` pixels a side.
std::vector<SmallSlice> small_slices_of(const io::Image& volume, Index side);

/// If `cures`, as a report has them, undo motion or place the detector: the part of the middle slice that this changes
/// most, before and after. It has at most `side` voxels a side.
std::vector<SmallSlice> slices_of_cure(const io::Document& config, const Json& cures, Index side,
                                       const Observer& observer);

/// Every page starts so.
inline constexpr std::string_view kPageStart = "<!DOCTYPE html><!-- tomonest batch -->\n";

/// `scan` is an entry of the report.
inline bool needs_a_look(const Json& scan) { return scan["status"] == "failed" || !scan["findings"].empty(); }

/// A batch's report as one HTML file that needs no other. `slices` has an entry for each of its scans. With
/// `one_range`, all are drawn on one scale of greys.
std::string batch_page(const Json& raw_report, const std::vector<std::vector<SmallSlice>>& slices, bool one_range);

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
