#include "job/run/align.hpp"

#include <fmt/format.h>

#include "io/config/compound_values.hpp"
#include "io/config/keys.hpp"
#include "job/alignment.hpp"
#include "reconstruction/estimation/axis/estimate.hpp"
#include "reconstruction/estimation/examination.hpp"

namespace tomonest {
namespace {

Keys keys_for(const Job& job, const Alignment& found) {
  Keys keys;
  for (const auto& [key, value] : job.changes_for(found)) keys.emplace_back("geometry." + key, value.to_flow());
  return keys;
}

/// Opposite rays may agree best at a place that is not the axis at all, and the fit would not come back from there.
Job start_of_fit(const Job& job, const Alignment& found) {
  constexpr double kMostLikely = 0.5;
  Alignment trusted = found;
  trusted.axis_found = found.axis_found && found.axis_confidence > kMostLikely;
  trusted.roll_found = found.roll_found && found.roll_confidence > kMostLikely;
  return job.changed(keys_for(job, trusted));
}

void take_estimate(const motion::Estimate& estimate, Alignment& found) {
  const CircularGeometry& geometry = estimate.geometry;
  found.axis_found = true;
  found.axis_column = geometry.axis_column.value();
  // In a short arc the shifts make up for the axis.
  found.axis_error = estimate.errors[estimate.possible[motion::kAxis] ? motion::kAxis : motion::kAcross];
  found.axis_confidence = chance_within(kSureAxisPixels, found.axis_error);
  found.roll_deg = geometry.roll_deg;
  if (estimate.possible[motion::kRoll] || estimate.proven[motion::kRoll]) {
    found.roll_found = true;
    found.roll_error_deg = estimate.errors[motion::kRoll];
    found.roll_confidence = chance_within(kSureRollDeg, found.roll_error_deg);
  }
  found.confidence = found.axis_confidence * (found.roll_found ? found.roll_confidence : 1);
  found.doubt = found.confidence < kSureConfidence ? "the reprojections leave the axis or the roll uncertain" : "";
}

}  // namespace

Aligned align_job(const Job& job, const Observer& observer) {
  Aligned found{.axis = job.find_alignment({}, observer)};
  const Job start = start_of_fit(job, found.axis);
  GeometryExamination seen;
  if (!found.axis.lies_across)
    seen = start.traced([&] { return examine_geometry(start, job.config.inspection.cure, {}, observer); });
  found.estimate = std::move(seen.estimate);
  if (seen.cures.empty()) {
    found.estimate.proven.reset();
    found.estimate.geometry = *job.circular;
  } else {
    take_estimate(found.estimate, found.axis);
  }
  found.estimate.geometry.central_row = found.estimate.geometry.central_row_in(job.request.scan.rows);
  found.keys = keys_for(job, found.axis);
  for (const Cure& cure : seen.cures) {
    if (cure.kind == Fault::central_row || cure.kind == Fault::slant) found.keys.push_back(cure.keys[0]);
    if (cure.kind == Fault::motion) found.shifts = start.changed(cure.keys).config.geometry.listed_shifts;
  }
  return found;
}

Json json_of(const Aligned& found) {
  const motion::Estimate& estimate = found.estimate;
  const auto error_of = [&](motion::Freedom freedom) {
    return estimate.proven[freedom] ? Json(estimate.errors[freedom]) : Json();
  };
  Json report = json_of(found.axis);
  report.update({{"central_row", estimate.geometry.central_row.value()},
                 {"central_row_error", error_of(motion::kCentralRow)},
                 {"detector_slant_deg", estimate.geometry.detector_slant_deg},
                 {"detector_slant_error_deg", error_of(motion::kSlant)},
                 {"motion", nullptr}});
  if (found.shifts.empty()) return report;
  report["motion"] = {{"rms_pixels", {estimate.sizes[motion::kAcross], estimate.sizes[motion::kUp]}},
                      {"error_pixels", {estimate.errors[motion::kAcross], estimate.errors[motion::kUp]}},
                      {"misfit_left", estimate.misfit_left},
                      {"shifts", io::json_of(io::node_of(found.shifts))}};
  return report;
}

BeadAlignment align_by_beads(const Job& job, double spacing_mm, const Observer& observer) {
  job.require_circular();
  BeadAlignment found{.measurement = job.traced([&] {
    const PreparedScan scan(*job.source, job.request.scan, job.request.corrections, observer);
    scan.require_usable();
    return beads::measure(scan, *job.circular, spacing_mm, observer);
  })};
  for (const auto& [key, value, error] : found.measurement.figures) {
    if (!error) continue;
    const double aspect = job.circular->pixel_height_mm / job.circular->pixel_width_mm;
    found.keys.emplace_back("geometry." + key, key == "pixel_mm" && aspect != 1
                                                   ? fmt::format("[{:.7g}, {:.7g}]", value, aspect * value)
                                               : key.ends_with("_mm") ? fmt::format("{:.7g}", value)
                                                                      : fmt::format("{:.3f}", value));
  }
  if (found.measurement.is_reversed) found.keys.emplace_back("geometry.angles_deg", job.angles_times(-1));
  try {
    job.changed(found.keys);
  } catch (const InputError& error) {
    throw InputError(fmt::format("--beads: beads that are {} mm apart give a geometry that cannot be: {}", spacing_mm,
                                 error.what()));
  }
  return found;
}

Json json_of(const beads::Measurement& found) {
  Json report{{"errors", Json::object()}, {"beads_mm", Json::array()}, {"residual_pixels", found.residual}};
  for (const auto& [key, value, error] : found.figures) {
    report[key] = value;
    report["errors"][key] = error ? Json(*error) : Json();
  }
  for (const Vec3 bead : found.beads) report["beads_mm"].push_back(json_of(bead));
  report["sense"] = name_of(found.is_reversed                ? Sense::reversed
                            : report.contains("central_row") ? Sense::as_given
                                                             : Sense::unknown);
  return report;
}

}  // namespace tomonest
