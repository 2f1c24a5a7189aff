#pragma once

#include <type_traits>
#include <vector>

#include "reconstruction/device/device_info.hpp"
#include "reconstruction/views/filtering/preparation.hpp"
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

/// The stage of one step of a Preparation. Each back end adds its kernel.
template <class Step>
class StepStage : public ViewStage {
 public:
  /// A step with tables must outlive it.
  explicit StepStage(const Step& step) : step_(step) {}

  Index columns() const override { return step_.columns(); }
  Range rows_needed(Range rows) const override { return step_.rows_needed(rows); }
  Index neighbours() const override { return step_.neighbours(); }

 protected:
  std::conditional_t<std::is_trivially_copyable_v<Step>, const Step, const Step&> step_;
};

/// The stage before those steps. It makes line integrals, and leaves `beam_hardening` to a step.
class CorrectionStage : public ViewStage {
 public:
  /// `calibration` must outlive it.
  CorrectionStage(const Calibration& calibration, const Preparation& steps)
      : calibration_(calibration), marks_unusable_(steps.to_fit && steps.empty()) {}

  Index columns() const override { return calibration_.layout.columns; }
  Range rows_needed(Range rows) const override { return calibration_.layout.raw_rows(rows); }

 protected:
  template <class Place>
  PixelRules rules(const Place& place) const {
    PixelRules placed = calibration_.rules(place);
    placed.terms = 0;
    return placed;
  }

  /// The rows of a view that were corrected before, so that their repairs count only once. `rows` then join them.
  Range counted_before(Index view, Range rows) {
    if (view >= std::ssize(counted_)) counted_.resize(view + 1);
    const Range before = counted_[view];
    counted_[view] = before.empty() ? rows : before | rows;
    return before;
  }

  const Calibration& calibration_;
  bool marks_unusable_;
  /// By view, since the last report.
  std::vector<Range> counted_;
};

// The references must outlive the stages.

/// From raw views to line integrals, and through all steps of the preparation.
ViewStages make_stages(const Calibration& calibration, const Preparation& preparation, const DeviceInfo& device);

/// It corrects, weights and filters in one pass. `views` are those of the whole scan.
std::unique_ptr<RowFilterStage> make_row_filter(const Calibration& calibration, const RowFilter& filter, Index views,
                                                const DeviceInfo& device);

// The back ends, between which those two choose.
namespace cpu {
ViewStages make_stages(const Calibration& calibration, const Preparation& preparation);
std::unique_ptr<RowFilterStage> make_row_filter(const Calibration& calibration, const RowFilter& filter);
std::unique_ptr<ViewStage> make_phase_retrieval(const PhaseRetrieval& step);
}  // namespace cpu
namespace cuda {
ViewStages make_stages(const Calibration& calibration, const Preparation& preparation, const DeviceInfo& device);
std::unique_ptr<RowFilterStage> make_row_filter(const Calibration& calibration, const RowFilter& filter, Index views,
                                                const DeviceInfo& device);
std::unique_ptr<ViewStage> make_phase_retrieval(const PhaseRetrieval& step, const DeviceInfo& device);
}  // namespace cuda

}  // namespace tomonest
