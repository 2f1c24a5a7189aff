#include "reconstruction/operators/quiet_fbp.hpp"

#include "reconstruction/device/host_arrays.hpp"
#include "reconstruction/operators/fbp.hpp"

namespace tomonest {
namespace {

void run_fbp(const PreparedScan& scan, const Grid& grid, const Settings& settings, const Target& target,
             VolumeSink& sink, const Assignment& assignment, const Observer& observer) {
  const Observer quiet{.should_stop = observer.should_stop};
  const GridRequest stated{
      .size = grid.size, .voxel_mm = grid.voxel_mm, .center_mm = grid.center_mm, .has_center = true};
  Fbp fbp(scan, set_up_fbp(scan, stated, settings, quiet), target, quiet);
  fbp.apply(sink, fbp.plan(sink, assignment), quiet);
}

}  // namespace

void quiet_fbp(const PreparedScan& scan, const Grid& grid, Settings settings, const Target& target, VolumeSink& sink,
               const Assignment& assignment, const Observer& observer) {
  // Estimates rest on small differences, and a solver's start must fit the solver's budget.
  if (target.device == Device::cpu) settings.sampling = Sampling::exact;
  run_fbp(scan, grid, settings, target, sink, assignment, observer);
}

std::vector<float> small_fbp(const PreparedScan& scan, const Grid& grid, Settings settings, const Observer& observer) {
  settings.device = Device::cpu;
  if (settings.sampling == Sampling::automatic) settings.sampling = Sampling::exact;
  std::vector<float> voxels(grid.voxels());
  ArraySink sink(voxels.data(), grid);
  run_fbp(scan, grid, settings, choose_devices(settings, {}), sink, {}, observer);
  return voxels;
}

}  // namespace tomonest
