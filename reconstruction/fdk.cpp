#include "reconstruction/fdk.hpp"

#include "reconstruction/estimation/inspected.hpp"
#include "reconstruction/views/field_of_view.hpp"

namespace tomonest {

Tally fdk(const Request& request, const ProjectionSource& source, VolumeSink& sink, const Observer& observer) {
  Settings settings = request.settings;
  settings.method = Method::fbp;
  return reconstruct_request(request, source, *make_reconstructor(request.grid, settings), sink, {observer}).tally;
}

Volume fdk(const Request& request, std::span<const float> projections, const Observer& observer) {
  const Scan& scan = request.scan;
  Volume volume{resolve_grid(scan, request.corrections, request.grid, request.settings.redundancy), {}};
  if (std::ssize(projections) != scan.columns * scan.rows * scan.view_count()) {
    throw InputError("the projections do not hold views x rows x columns values");
  }
  volume.voxels.resize(volume.grid.voxels());
  ArraySink sink(volume.voxels.data(), volume.grid);
  fdk(request, ArraySource(projections.data(), {scan.columns, scan.rows, scan.view_count()}), sink, observer);
  return volume;
}

}  // namespace tomonest
