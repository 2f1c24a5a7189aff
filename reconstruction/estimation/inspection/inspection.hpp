#pragma once

#include <future>

#include "reconstruction/estimation/inspection/evidence.hpp"
#include "reconstruction/views/field_of_view.hpp"
#include "reconstruction/views/prepared_scan.hpp"

namespace tomonest {

struct Inspection {
  Findings findings;
  /// For each view, the mean of its thumbnail.
  Series levels;
  /// The middle band's line integrals: one row for each view.
  std::vector<float> sinogram;
  Index sinogram_width = 0;
  /// The detector row at which that band starts.
  Index sinogram_row = 0;
};

/// Looks through a scan for what would spoil its volume, using the rows that another reads through it.
class Inspector {
 public:
  /// It looks at `rows` of the full detector in `views`, and warns `observer` of each finding. That must outlive it.
  Inspector(PreparedScan scan, const FieldOfView& field, Range rows, Range views, const Observer& observer);

  /// The scan, for the other to read.
  PreparedScan scan() const { return reads_alone() ? scan_ : scan_.through(thumbnails_); }

  /// Once no more views will be read: begins to judge them on another thread.
  void start();
  /// Reads what has not gone by, and judges. Call it once, when the other's reads have ended.
  Findings finish();

 private:
  /// A stack in memory costs little to read twice, so it is judged while the other works.
  bool reads_alone() const { return scan_.source().on_device() != nullptr || scan_.source().in_host_memory(); }
  void judge();

  PreparedScan scan_;
  const Observer& observer_;
  Range views_;
  Turning turning_;
  ThumbnailSource thumbnails_;
  Findings findings_;
  std::future<void> judging_;
};

/// The same with no reconstruction and no warnings, over all rows of the crop.
Inspection inspect(const PreparedScan& scan, const Observer& observer = {});

/// What line integrals hold in the vacuum beside the sample, if the views show any.
std::optional<Cure> find_offset(const PreparedScan& scan, const Observer& observer);

}  // namespace tomonest
