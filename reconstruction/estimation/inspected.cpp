#include "reconstruction/estimation/inspected.hpp"

#include "reconstruction/estimation/beam/faults.hpp"
#include "reconstruction/estimation/inspection/inspection.hpp"

namespace tomonest {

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
  const beam::Faults faults = beam::find_faults(scan, request.settings.redundancy, context.observer);
  if (faults.cures.empty()) return reconstruct_inspected(scan, method, sink, context);
  Corrections cured = request.corrections;
  if (!faults.polynomial.empty()) cured.beam_hardening = faults.polynomial;
  if (faults.metal_per_mm > 0) cured.metal_per_mm = faults.metal_per_mm;
  return reconstruct_inspected({source, request.scan, cured, context.observer}, method, sink, context);
}

}  // namespace tomonest
