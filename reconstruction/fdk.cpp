#include "reconstruction/fdk.hpp"

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/operators/fdk_sweep.hpp"

namespace tomonest {

Tally fdk(const Request& request, const ProjectionSource& source, VolumeSink& sink, const Observer& observer) {
  const std::shared_ptr<void> limit = limit_threads(request.settings.threads);
  const FdkSetup setup = set_up_fdk(request, source, observer);
  const Plan plan = plan_fdk(setup, choose_target(setup, observer), source, sink);
  return run_and_inspect(request, setup, plan, source, sink, observer).tally;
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
