#include "job/run/preview.hpp"

#include <fmt/format.h>

#include <optional>

#include "job/reconstruct_to.hpp"
#include "reconstruction/core/series.hpp"
#include "reconstruction/device/host_arrays.hpp"
#include "reconstruction/geometry/cylinder.hpp"
#include "reconstruction/geometry/system_geometry.hpp"
#include "reconstruction/views/field_of_view.hpp"

namespace tomonest {
namespace {

double height_of_row(const Scan& scan, double row) {
  if (!(row >= 0 && row <= static_cast<double>(scan.rows - 1))) {
    throw InputError(fmt::format("--row {} is not among the rows 0 to {}", row, scan.rows - 1));
  }
  const Orbit orbit = find_orbit(flattened(scan));
  const SystemGeometry geometry = make_system_geometry(scan, {.size = {1, 1, 1}, .center_mm = orbit.axis}, orbit.axis);
  const std::vector<double> turned = orbit.turned();
  // Shifts put the row at another height in each view. On a helix, each is brought to the middle of the scan.
  Series heights;
  for (Index i = 0; i < scan.view_count(); ++i) {
    const DetectorFromVoxel& view = geometry.views[i];
    const double height =
        (row * view.depth.at_center - view.row.at_center) / (view.row.slope.z - row * view.depth.slope.z);
    heights.push_back(height - orbit.rise_mm * (turned[i] - turned[turned.size() / 2]));
  }
  return median(heights);
}

/// Keeps one slice of a whole volume.
class SliceSink : public ArraySink {
 public:
  SliceSink(float* voxels, const Grid& grid, Index slice) : ArraySink(voxels, grid, slice), slice_(slice) {}

  void write(const Box& box, const float* voxels) override {
    if (box.z.begin == slice_) ArraySink::write(box, voxels);
  }

 private:
  Index slice_;
};

/// Only then can a solver tell what else the rays of one slice cross.
bool follows_an_orbit(const Request& request) {
  try {
    require_orbit(request.scan, request.corrections, request.settings.redundancy);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

Slice preview(const Job& job, const Diagnosis& diagnosis, std::optional<double> row, const Observer& observer) {
  Request request = job.request;
  Slice slice{job.traced([&] { return resolve_grid(request); }), {}};
  const Index middle = slice.grid.size[2] / 2;
  slice.grid.center_mm.z =
      row ? height_of_row(request.scan, *row) : slice.grid.position(2, static_cast<double>(middle));
  slice.grid.size[2] = 1;
  const bool iterates = request.settings.method != Method::fbp;
  const bool needs_all = iterates && !follows_an_orbit(request);
  if (needs_all && row) throw InputError("--row needs views that follow a circle or a helix");
  if (!needs_all)
    request.grid = {.size = slice.grid.size, .voxel_mm = slice.grid.voxel_mm, .center_mm = slice.grid.center_mm};
  if (request.settings.device == Device::automatic && !iterates) {
    request.settings.device = Device::cpu;
    request.settings.launch = {};
    request.settings.sampling = Sampling::automatic;
  }
  slice.voxels.resize(slice.grid.voxels());
  SliceSink sink(slice.voxels.data(), slice.grid, needs_all ? middle : 0);
  job.traced([&] { return reconstruct_to(sink, request, *job.source, diagnosis.inspection.has_value(), observer); });
  job.guard.require_unchanged();
  return slice;
}

std::array<Slice, 2> before_and_after(Job before, Job after, const Observer& observer) {
  const Grid grid = after.traced([&] { return resolve_grid(after.request); });
  const auto slice_of = [&](Job& job) {
    job.request.grid = {.size = grid.size, .voxel_mm = grid.voxel_mm, .center_mm = grid.center_mm, .has_center = true};
    job.request.settings.method = Method::fbp;
    job.request.settings.device = Device::automatic;
    return preview(job, {.inspection = Inspection{}}, std::nullopt, {.should_stop = observer.should_stop});
  };
  return {slice_of(before), slice_of(after)};
}

}  // namespace tomonest
