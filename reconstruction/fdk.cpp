#include "reconstruction/fdk.hpp"

namespace tomonest {

Tally fdk(const Request& request, const ProjectionSource& source, VolumeSink& sink, const Observer& observer) {
  const Problem problem = prepare(request, source, observer);
  const Target target = choose_target(problem.settings, problem.packing, observer);
  return run(problem, make_plan(problem, target, source, sink), source, sink, observer);
}

Volume fdk(const Request& request, std::span<const float> projections, const Observer& observer) {
  const Scan& scan = request.scan;
  Volume volume{resolve_grid(request), {}};
  if (std::ssize(projections) != scan.columns * scan.rows * scan.view_count()) {
    throw InputError("the projections do not hold views x rows x columns values");
  }
  volume.voxels.resize(volume.grid.voxels());
  ArraySink sink(volume.voxels.data(), volume.grid);
  fdk(request, ArraySource(projections.data(), {scan.columns, scan.rows, scan.view_count()}), sink, observer);
  return volume;
}

}  // namespace tomonest
