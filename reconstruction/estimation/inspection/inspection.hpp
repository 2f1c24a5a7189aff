#pragma once

#include <future>

#include "reconstruction/estimation/inspection/evidence.hpp"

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
  /// It looks at `rows` of the full detector, in those of `views` that the scan has. All but `scan` must outlive it.
  Inspector(const ProjectionSource& source, const Scan& scan, const Corrections& corrections,
            const Calibration& calibration, const Survey& survey, Range rows, const Observer& observer,
            Range views = {0, kMaxViews});

  /// The source to read the scan from.
  const ProjectionSource& source() const { return source_.on_device() != nullptr ? source_ : thumbnails_; }

  /// Once no more views will be read: begins to judge them on another thread.
  void start();
  /// Reads what has not gone by, and judges. Call it once, when the other's reads have ended.
  Inspection finish();

 private:
  Inspection judge();

  const ProjectionSource& source_;
  const Corrections& corrections_;
  const Calibration& calibration_;
  const Survey& survey_;
  const Observer& observer_;
  Range views_;
  Turning turning_;
  ThumbnailSource thumbnails_;
  std::future<Inspection> inspection_;
};

/// The same with no reconstruction, over all rows of the crop.
Inspection inspect(const ProjectionSource& source, const Scan& scan, const Corrections& corrections,
                   const Observer& observer = {});

}  // namespace tomonest
