#include "reconstruction/views/prepared_scan.hpp"

#include <fmt/format.h>

#include "reconstruction/views/correction/detector_response.hpp"
#include "reconstruction/views/field_of_view.hpp"
#include "reconstruction/views/interior/placing.hpp"
#include "reconstruction/views/stages.hpp"

namespace tomonest {

PreparedScan::PreparedScan(const ProjectionSource& source, const Scan& scan, const Corrections& corrections,
                           const Observer& observer)
    : source_(&source), found_(std::make_shared<Found>(Found{.full = scan, .corrections = corrections})) {
  const StackShape shape = source.shape();
  validate(scan);
  if (shape.columns != scan.columns || shape.rows != scan.rows || shape.views != scan.view_count()) {
    throw InputError(fmt::format("there are {} projections of {} x {} pixels, but the geometry has {} views of {} x {}",
                                 shape.views, shape.columns, shape.rows, scan.view_count(), scan.columns, scan.rows));
  }
  found_->binned = binned_scan(scan, corrections);
  const Index halo = corrections.paganin ? PhaseRetrieval::plan(*corrections.paganin, binned()).halo : 0;
  found_->calibration = lay_out(corrections, shape, halo);
  measure(found_->calibration, corrections, source, axis_line_of(scan), observer);
  found_->survey = tomonest::survey(source, calibration().host_rules());
}

Index PreparedScan::bytes() const {
  return calibration().bytes() + binned().view_count() * Index{sizeof(View)} + metal_.held_bytes;
}

PreparedScan PreparedScan::through(const ProjectionSource& source) const {
  PreparedScan copy = *this;
  copy.source_ = &source;
  return copy;
}

PreparedScan PreparedScan::without(MetalModel metal) const {
  PreparedScan copy = *this;
  copy.metal_ = std::move(metal);
  return copy;
}

void PreparedScan::require_usable() const {
  if (survey().repaired_share <= 0.5) return;
  if (corrections().values != Values::intensity) throw InputError("projections.files", "most pixels are not finite");
  const PixelType type = source_->shape().type;
  const bool may_wrap = std::isfinite(wrapped_below(type));
  throw InputError(
      "projections.values",
      fmt::format("most pixels are not above the dark level, so they have no logarithm; check darks and "
                  "flats, and whether values should be line_integrals{}",
                  may_wrap ? " or the counts have wrapped around in the signed type " + name_of(type) : ""));
}

float PreparedScan::peak(const Observer& observer) const {
  return survey().usual_peak > 0 ? survey().usual_peak : first_peak(*source_, calibration().host_rules(), observer);
}

Preparation PreparedScan::steps_to(const Scan& detector) const {
  Preparation steps{.plain = lay_out({}, {.columns = detector.columns, .rows = detector.rows})};
  if (corrections().stripes || corrections().paganin) {
    const PixelRegion region = calibration().crop();
    const Index binning = corrections().binning;
    const Scan read = cropped(full(), region.columns, region.rows, binning);
    if (corrections().stripes) steps.stripes = found_->stripes ? &*found_->stripes : &found_->stripes.emplace(read);
    if (corrections().paganin) steps.phase = PhaseRetrieval::plan(*corrections().paganin, read);
    const Index first = (crop_of(corrections(), source_->shape()).rows.begin - region.rows.begin) / binning;
    if (read.rows != binned().rows) steps.crop = {.width = read.columns, .kept = {first, first + binned().rows}};
  }
  if (binned().curve_radius_mm != detector.curve_radius_mm) steps.rebinning.emplace(binned(), detector);
  return steps;
}

Preparation PreparedScan::steps_to_reconstruct(const Scan& detector) const {
  Preparation steps = steps_to(detector);
  if (const LargerSample* sample = larger_sample()) steps.trimming.emplace(*sample, detector);
  if (metal_.mask) {
    steps.shadow.emplace(metal_.mask, detector);
    steps.prior.emplace(metal_.prior, detector);
    steps.bridge = {.width = detector.columns, .floor = metal_.prior->floor};
  }
  return steps;
}

bool PreparedScan::has_steps() const {
  return corrections().stripes || corrections().paganin || corrections().sample_diameter_mm > 0 || metal_.mask;
}

Tails PreparedScan::tails(const FieldOfView& field) const {
  const LargerSample* sample = larger_sample();
  return sample != nullptr ? cylinder_tails(field, sample->kept_radius_mm)
                           : truncation_tails(field, survey(), corrections().truncation);
}

const LargerSample* PreparedScan::larger_sample() const {
  const double diameter = corrections().sample_diameter_mm;
  if (diameter == 0) return nullptr;
  if (!found_->larger_sample)
    found_->larger_sample = place_sample(diameter, *source_, calibration().host_rules(), binned());
  return &*found_->larger_sample;
}

Range PreparedScan::raw_rows(const Preparation& steps, Range rows) const {
  return calibration().layout.raw_rows(steps.rows_needed(rows));
}

void PreparedScan::find_pattern(const Preparation& steps, Range rows, const Observer& observer) const {
  if (!steps.empty()) rows = steps.rows_needed(steps.plain.layout.raw_rows(rows));
  Range& known = found_->pattern_rows;
  if (!corrections().needs_pattern() || (rows & known) == rows) return;
  if (!known.empty()) rows = rows | std::exchange(known, {});
  Calibration& calibration = found_->calibration;
  calibration.stripes.clear();
  if (corrections().rings > 0)
    calibration.stripes = find_stripes(*source_, calibration.host_rules(), rows, corrections().rings, observer);
  if (found_->stripes) found_->stripes->find(*source_, calibration.host_rules(), rows, observer);
  known = rows;
}

ViewReader PreparedScan::reader(ComputeDevice& device, const Preparation& steps) const {
  return {device, device.make_loader(*source_), make_stages(calibration(), steps, device.info()),
          binned().view_count()};
}

}  // namespace tomonest
