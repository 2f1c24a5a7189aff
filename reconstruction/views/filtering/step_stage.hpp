#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "reconstruction/views/filtering/preparation.hpp"
#include "reconstruction/views/view_stage.hpp"

namespace tomonest {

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

}  // namespace tomonest
