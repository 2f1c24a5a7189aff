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

Inspector::Inspector(const ProjectionSource& source, const Scan& scan, const Corrections& corrections,
                     const Calibration& calibration, const Survey& survey, Range rows, const Observer& observer,
                     Range views)
    : source_(source),
      corrections_(corrections),
      calibration_(calibration),
      survey_(survey),
      observer_(observer),
      views_(views & Range{0, source.shape().views}),
      turning_(flattened(cropped(scan, calibration.crop().columns, calibration.crop().rows, 1))),
      thumbnails_(source, calibration.host_rules(), rows) {
  // A stack on a GPU never passes the host, which is idle meanwhile and can fetch its own rows.
  if (source.on_device() != nullptr) start();
}

void Inspector::start() {
  if (!inspection_.valid()) inspection_ = std::async(std::launch::async, &Inspector::judge, this);
}

Inspection Inspector::finish() { return inspection_.valid() ? inspection_.get() : judge(); }

Inspection Inspector::judge() {
  const Index views = source_.shape().views;
  Evidence evidence{.source = source_,
                    .corrections = corrections_,
                    .calibration = calibration_,
                    .survey = survey_,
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
  return inspection;
}

Inspection inspect(const ProjectionSource& source, const Scan& scan, const Corrections& corrections,
                   const Observer& observer) {
  Calibration calibration = lay_out(corrections, source.shape());
  measure(calibration, corrections, source, observer);
  const Survey found = survey(source, calibration.host_rules());
  return Inspector(source, scan, corrections, calibration, found, calibration.crop().rows, observer).finish();
}

}  // namespace tomonest
