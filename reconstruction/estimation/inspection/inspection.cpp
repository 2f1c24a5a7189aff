#include "reconstruction/estimation/inspection/inspection.hpp"

#include <numeric>

#include "reconstruction/estimation/inspection/air.hpp"
#include "reconstruction/estimation/inspection/detectors.hpp"
#include "reconstruction/estimation/inspection/motion.hpp"
#include "reconstruction/geometry/cylinder.hpp"

namespace tomonest {
namespace {

Findings find_faults(Evidence& evidence) {
  Findings findings;
  find_radians(evidence, findings);
  if (find_wrapped_counts(evidence, findings)) return findings;
  find_odd_references(evidence, findings);
  find_empty_views(evidence, findings);
  find_saturation(evidence, findings);
  find_reversed_helix(evidence, findings);
  find_folded_hardening(evidence, findings);

  const auto has_trend = [&] {
    return std::ssize(evidence.sound) >= kFewestViews && evidence.thumbnails.cells >= kFewestCells;
  };
  if (!has_trend()) return findings;
  if (evidence.turning.level && evidence.turning.rigid &&
      (find_transposed(evidence, findings) || find_sinograms(evidence, findings)))
    return findings;
  if (find_faults_of_lighting(evidence, findings) || evidence.turning.helical) return findings;
  const Motion motion(evidence);
  find_repeats(evidence, motion, findings);
  if (has_trend()) find_jumps(evidence, motion, findings);
  return findings;
}

Turning turning_of(const PreparedScan& scan) {
  const PixelRegion crop = scan.calibration().crop();
  const Scan unbinned = flattened(cropped(scan.full(), crop.columns, crop.rows, 1));
  return {unbinned, find_orbit(unbinned)};
}

Evidence evidence_of(const PreparedScan& scan, Turning turning, Thumbnails thumbnails, Range views) {
  Evidence evidence{.source = scan.source(),
                    .corrections = scan.corrections(),
                    .calibration = scan.calibration(),
                    .survey = scan.survey(),
                    .turning = std::move(turning),
                    .thumbnails = std::move(thumbnails),
                    .sound = std::vector<Index>(views.size())};
  std::iota(evidence.sound.begin(), evidence.sound.end(), views.begin);
  return evidence;
}

Evidence evidence_of_all(const PreparedScan& scan, const Observer& observer) {
  const Range views{0, scan.full().view_count()};
  const Range rows = crop_of(scan.corrections(), scan.source().shape()).rows;
  ThumbnailSource source(scan.source(), scan.calibration().host_rules(), rows);
  return evidence_of(scan, turning_of(scan), source.complete(views, observer), views);
}

}  // namespace

Inspector::Inspector(PreparedScan scan, const FieldOfView& field, Range rows, Range views, const Observer& observer)
    : scan_(std::move(scan)),
      observer_(observer),
      views_(views),
      turning_(scan_.corrections().binning == 1 ? Turning(field.scan, field.orbit) : turning_of(scan_)),
      thumbnails_(scan_.source(), scan_.calibration().host_rules(), rows) {
  if (reads_alone()) start();
}

void Inspector::start() {
  if (judging_.valid()) return;
  const auto work = [this] { judge(); };
  judging_ = scan_.source().in_host_memory() ? start_on_pool(work) : std::async(std::launch::async, work);
}

Findings Inspector::finish() {
  judging_.valid() ? judging_.get() : judge();
  return findings_;
}

void Inspector::judge() {
  Evidence evidence = evidence_of(scan_, std::move(turning_), thumbnails_.complete(views_, observer_), views_);
  findings_ = find_faults(evidence);
  for (const Finding& finding : findings_) observer_.warn(finding.message);
}

std::optional<Cure> find_offset(const PreparedScan& scan, const Observer& observer) {
  const Evidence evidence = evidence_of_all(scan, observer);
  if (evidence.thumbnails.cells < kFewestCells) return std::nullopt;
  const Profile profile(evidence.thumbnails, mean_thumbnail(evidence), std::identity());
  const std::optional<Air> air = find_air(evidence, profile);
  return air && air->level_beside_sample ? std::optional(by_offset(median(air->levels))) : std::nullopt;
}

Inspection inspect(const PreparedScan& scan, const Observer& observer) {
  const Index views = scan.full().view_count();
  Evidence evidence = evidence_of_all(scan, observer);
  const Thumbnails& thumbnails = evidence.thumbnails;
  const Index middle = thumbnails.band_count() / 2;
  Inspection inspection{.levels = Series(views),
                        .sinogram = std::vector<float>(views * thumbnails.cells),
                        .sinogram_width = thumbnails.cells,
                        .sinogram_row = thumbnails.bands[middle].begin};
  parallel_for(views, [&](Index view) {
    inspection.levels[view] = thumbnails.mean(view, 0, {0, thumbnails.size()});
    const float* cells = thumbnails.at(view, middle);
    std::transform(cells, cells + thumbnails.cells, &inspection.sinogram[view * thumbnails.cells],
                   [&](float value) { return evidence.attenuation(value); });
  });
  inspection.findings = find_faults(evidence);
  return inspection;
}

}  // namespace tomonest
