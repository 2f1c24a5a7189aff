#pragma once

#include "reconstruction/views/correction/survey.hpp"
#include "reconstruction/views/filtering/preparation.hpp"
#include "reconstruction/views/filtering/truncation.hpp"
#include "reconstruction/views/view_reader.hpp"

namespace tomonest {

/// What stands in for the rays through metal.
struct MetalModel {
  std::shared_ptr<const MetalMask> mask;
  std::shared_ptr<const PriorVolume> prior;
  /// What the host holds to put the metal back.
  Index held_bytes = 0;

  bool operator==(const MetalModel&) const = default;
};

/// A scan with its corrections worked out. FBP, the solvers and the estimators all read their line integrals from it.
///
/// Copies share what has been worked out, and one thread at a time may add to that.
class PreparedScan {
 public:
  /// `scan` describes the full detector. It checks the three against each other, and reads what the corrections must
  /// measure, and a sample of the views. All but `observer` must outlive it.
  PreparedScan(const ProjectionSource& source, const Scan& scan, const Corrections& corrections,
               const Observer& observer = {});

  const ProjectionSource& source() const { return *source_; }
  const Scan& full() const { return found_->full; }
  /// After the crop and the binning.
  const Scan& binned() const { return found_->binned; }
  const Corrections& corrections() const { return found_->corrections; }
  const Calibration& calibration() const { return found_->calibration; }
  const Survey& survey() const { return found_->survey; }
  /// What its tables take of the host's memory, apart from those of its steps.
  Index bytes() const;

  /// A copy that reads from `source`, which passes the reads on to this one's.
  PreparedScan through(const ProjectionSource& source) const;
  /// A copy whose rays through metal are replaced.
  PreparedScan without(MetalModel metal) const;
  bool is_copy_of(const PreparedScan& other) const { return found_ == other.found_ && metal_ == other.metal_; }

  /// Throws an InputError if most pixels have no usable value.
  void require_usable() const;
  /// The usual size of a view's largest line integral. It is 0 only if all are.
  float peak(const Observer& observer) const;

  /// The steps from line integrals to the views of `detector`, which is `binned` or a flat stand-in for it.
  Preparation steps_to(const Scan& detector) const;
  /// Those and the steps that change what was scanned, for a reconstruction. `detector` is flat.
  Preparation steps_to_reconstruct(const Scan& detector) const;
  /// Whether it has any such steps of its own, whatever the detector.
  bool has_steps() const;
  /// How its rows go on past the detector, after those.
  Tails tails(const FieldOfView& field) const;
  /// Null without `sample_diameter_mm`. The first call reads a few views.
  const LargerSample* larger_sample() const;
  /// The rows of the full detector from which `steps` make `rows`.
  Range raw_rows(const Preparation& steps, Range rows) const;
  /// Reads all views to find the detector's rings and stripes, if the corrections ask for it and that is not yet done.
  /// It must come before `steps` make `rows`.
  void find_pattern(const Preparation& steps, Range rows, const Observer& observer) const;

  /// It makes the views of `steps` on the device. Both must outlive it.
  ViewReader reader(ComputeDevice& device, const Preparation& steps) const;

 private:
  struct Found {
    const Scan& full;
    const Corrections& corrections;
    Calibration calibration;
    Scan binned;
    Survey survey;
    std::optional<Stripes> stripes;
    /// The binned rows whose pattern is known.
    Range pattern_rows;
    std::optional<LargerSample> larger_sample;
  };

  const ProjectionSource* source_;
  std::shared_ptr<Found> found_;
  MetalModel metal_;
};

}  // namespace tomonest
