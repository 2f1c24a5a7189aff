#pragma once

#include "reconstruction/views/filtering/row_filter.hpp"
#include "reconstruction/views/view_stage.hpp"

namespace tomonest {

/// The stage that corrects, weights and filters raw rows in one pass. Each back end adds its kernels.
class RowFilterStage : public ViewStage {
 public:
  /// Both must outlive it.
  RowFilterStage(const Calibration& calibration, const RowFilter& filter)
      : calibration_(&calibration), filter_(filter) {}

  Index columns() const override { return filter_.sizes.filtered_columns; }
  Range rows_needed(Range rows) const override { return calibration_->layout.raw_rows(rows); }

  /// After `allocate`: takes up another calibration of the same layout, and the filter's tails and scale as they now
  /// are.
  virtual void reload(const Calibration& calibration) { calibration_ = &calibration; }

 protected:
  const Calibration* calibration_;
  const RowFilter& filter_;
};

}  // namespace tomonest
