#include "reconstruction/estimation/inspected.hpp"

#include "reconstruction/estimation/inspection/inspection.hpp"
#include "reconstruction/estimation/rise.hpp"

namespace tomonest {

void check_geometry(const PreparedScan& scan, const Outline& outline, const Observer& observer) {
  if (outline.field == nullptr || !outline.field->helix) return;
  const Orbit& orbit = outline.field->orbit;
  const std::vector<double> turned = orbit.turned();
  const double rows_per_mm = std::copysign(1 / orbit.pixel_height_mm, outline.field->scan.views[0].row_step.z);
  std::vector<double> rises;
  for (Index view = outline.views.begin; view < outline.views.end; ++view)
    rises.push_back(rows_per_mm * orbit.rise_mm * turned[view]);
  if (rise_in_images(scan.source(), scan.calibration().host_rules(), rises, outline.views.begin) != Rise::reversed)
    return;
  observer.warn(
      "the sample moves along the rows the other way than the helix says; negate helix_mm_per_turn, or flip the rows");
}

Solution reconstruct_inspected(const PreparedScan& scan, Reconstructor& method, VolumeSink& sink, RunContext context) {
  const Outline& outline = method.set_up(scan, context);
  if (!outline.needs_sound_scan || context.cluster.rank() != 0) return reconstruct(scan, method, sink, context);
  Inspector inspector(scan, *outline.field, outline.shared_rows, outline.views, context.observer);
  context.on_read = [&] { inspector.start(); };
  Solution solution = reconstruct(inspector.scan(), method, sink, context);
  solution.findings = inspector.finish();
  method.set_up(scan, context);  // so that it no longer reads through the inspector
  return solution;
}

Solution reconstruct_request(const Request& request, const ProjectionSource& source, Reconstructor& method,
                             VolumeSink& sink, const RunContext& context) {
  const std::shared_ptr<void> limit = limit_threads(request.settings.threads);
  const PreparedScan scan(source, request.scan, request.corrections, context.observer);
  check_geometry(scan, method.set_up(scan, context), context.observer);
  return reconstruct_inspected(scan, method, sink, context);
}

}  // namespace tomonest
