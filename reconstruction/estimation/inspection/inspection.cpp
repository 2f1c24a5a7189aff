#include "reconstruction/estimation/inspection/inspection.hpp"

#include <numeric>

#include "reconstruction/estimation/inspection/detectors.hpp"
#include "reconstruction/estimation/inspection/motion.hpp"
#include "reconstruction/geometry/cylinder.hpp"

namespace tomonest {
namespace {

Findings find_faults(Evidence& evidence) {
  Findings findings;
  if (find_wrapped_counts(evidence, findings)) return findings;
  find_odd_references(evidence, findings);
  find_empty_views(evidence, findings);
  find_saturation(evidence, findings);

  const auto has_trend = [&] {
    return std::ssize(evidence.sound) >= kFewestViews && evidence.thumbnails.cells >= kFewestCells;
  };
  if (!has_trend()) return findings;
  if (evidence.turning.level && (find_transposed(evidence, findings) || find_sinograms(evidence, findings)))
    return findings;
  if (find_faults_of_lighting(evidence, findings) || evidence.turning.helical) return findings;
  const Motion motion(evidence);
  find_repeats(evidence, motion, findings);
  if (has_trend()) find_jumps(evidence, motion, findings);
  return findings;
}

}  // namespace

Inspector::Inspector(PreparedScan scan, Range rows, Range views, const Observer& observer)
    : scan_(std::move(scan)),
      observer_(observer),
      views_(views),
      turning_(
          flattened(cropped(scan_.full(), scan_.calibration().crop().columns, scan_.calibration().crop().rows, 1))),
      thumbnails_(scan_.source(), scan_.calibration().host_rules(), rows) {
  // A stack on a GPU never passes the host, which is idle meanwhile and can fetch its own rows.
  if (scan_.source().on_device() != nullptr) start();
}

void Inspector::start() {
  if (!inspection_.valid()) inspection_ = std::async(std::launch::async, &Inspector::judge, this);
}

Inspection Inspector::finish() { return inspection_.valid() ? inspection_.get() : judge(); }

Inspection Inspector::judge() {
  const Index views = scan_.full().view_count();
  Evidence evidence{.source = scan_.source(),
                    .corrections = scan_.corrections(),
                    .calibration = scan_.calibration(),
                    .survey = scan_.survey(),
                    .turning = std::move(turning_),
                    .thumbnails = thumbnails_.complete(views_, observer_),
                    .sound = std::vector<Index>(views_.size())};
  std::iota(evidence.sound.begin(), evidence.sound.end(), views_.begin);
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
  for (const Finding& finding : inspection.findings) observer_.warn(finding.message);
  return inspection;
}

Inspection inspect(const PreparedScan& scan, const Observer& observer) {
  const Observer quiet{.should_stop = observer.should_stop};
  return Inspector(scan, scan.calibration().crop().rows, {0, scan.full().view_count()}, quiet).finish();
}

}  // namespace tomonest
