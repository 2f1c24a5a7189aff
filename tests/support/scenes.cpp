#include "tests/support/scenes.hpp"

#include <algorithm>
#include <array>

#include "reconstruction/core/parallel.hpp"

namespace tomonest::test {

Phantom rod_with_beads(double radius_mm) {
  return {{Solid::cylinder, {}, {radius_mm, radius_mm, 1000}, {}, kWater},
          {Solid::ellipsoid, {10, 3, 1.5}, {2.5, 2.5, 2.5}, {}, kWater},
          {Solid::ellipsoid, {-6, 10, -2}, {2, 2, 2}, {}, kWater},
          {Solid::ellipsoid, {-3, -11, 0.5}, {3, 3, 3}, {}, kWater}};
}

Request Rig::request() const {
  Request request{scan(), {grid.size, grid.voxel_mm, grid.center_mm}, {}, {}};
  request.settings.device = Device::cpu;
  request.settings.voxel_mean = voxel_mean;
  return request;
}

std::vector<float> Rig::projections(int samples) const { return project_all(phantom, scan(), samples, tube); }

std::vector<float> Rig::truth() const {
  std::vector<float> voxels(grid.voxels());
  parallel_for(grid.size[2], [&](Index z) {
    voxelize(phantom, grid, {grid.box().x, grid.box().y, {z, z + 1}}, 3, &voxels[z * grid.slice_voxels()]);
  });
  return voxels;
}

std::vector<float> project_all(const Phantom& phantom, const Scan& scan, int samples, const std::optional<Tube>& tube) {
  std::vector<float> pixels(scan.view_count() * scan.columns * scan.rows);
  parallel_for(scan.view_count(), [&](Index view) {
    float* out = &pixels[view * scan.columns * scan.rows];
    if (tube) return project(phantom, *tube, scan, view, samples, out);
    project(phantom, scan, view, samples, out);
  });
  return pixels;
}

std::vector<float> white_noise(Index count, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> draw(-1, 1);
  std::vector<float> values(count);
  for (float& value : values) value = draw(random);
  return values;
}

double relative_rmse(const std::vector<float>& values, const std::vector<float>& reference) {
  const Statistics found = statistics(values.data(), reference.data(), std::ssize(values));
  return values.size() == reference.size() && found.not_finite == 0 ? found.relative_rmse() : INFINITY;
}

Fbp fbp_for(const Request& request, const ProjectionSource& source, const std::optional<Target>& target) {
  const PreparedScan scan(source, request.scan, request.corrections);
  return {scan, set_up_fbp(scan, request.grid, request.settings), target ? *target : choose_devices(request.settings)};
}

SystemGeometry geometry_for(const Request& request, const ProjectionSource& source) {
  return set_up_fbp({source, request.scan, request.corrections}, request.grid, request.settings).geometry;
}

std::vector<float> fdk_in_parts(const Request& request, const std::vector<float>& projections, Index depth, Index batch,
                                Tally* tally) {
  const ArraySource source(projections.data(), {request.scan.columns, request.scan.rows, request.scan.view_count()});
  Fbp fbp = fbp_for(request, source);
  const Grid& grid = fbp.setup().geometry.grid;
  std::vector<float> voxels(grid.voxels(), NAN);
  ArraySink sink(voxels.data(), grid);
  Plan plan = fbp.plan(sink, {.depth = depth});
  plan.batch = batch;
  const Tally done = fbp.apply(sink, plan);
  if (tally != nullptr) *tally = done;
  return voxels;
}

testing::AssertionResult shows_rod_and_beads(const Volume& volume, double radius_mm, double level, double ripple) {
  const Grid& grid = volume.grid;
  const Phantom phantom = rod_with_beads(radius_mm);
  std::vector<std::pair<Vec3, double>> beads(phantom.size());
  std::vector<float> rod;
  for (Index i = 0; i < grid.voxels(); ++i) {
    const std::array<Index, 3> index{i % grid.size[0], i / grid.size[0] % grid.size[1], i / grid.slice_voxels()};
    Vec3 at;
    for (int axis = 0; axis < 3; ++axis) at[axis] = grid.position(axis, static_cast<double>(index[axis]));
    const double share = volume.voxels[i] / kWater;
    bool plain = norm(horizontal(at)) < radius_mm - 3;
    for (std::size_t b = 1; b < phantom.size(); ++b) {
      const double outside = norm(at - phantom[b].center_mm) - phantom[b].radii_mm.x;
      plain = plain && outside > 2.5;
      const double weight = outside < 1.5 ? std::max(share - 1.1, 0.0) : 0;
      beads[b] = {beads[b].first + weight * at, beads[b].second + weight};
    }
    if (plain) rod.push_back(static_cast<float>(share));
  }
  const Statistics found = statistics(rod.data(), std::vector(rod.size(), 1.0F).data(), std::ssize(rod));
  if (found.not_finite > 0 || !(std::abs(found.mean() - 1) < level && found.rmse() < ripple)) {
    return testing::AssertionFailure() << "level " << found.mean() << ", ripple " << found.rmse();
  }
  for (std::size_t b = 1; b < phantom.size(); ++b) {
    for (int axis = 0; axis < 3; ++axis) {
      const double shift = (beads[b].first[axis] / beads[b].second - phantom[b].center_mm[axis]) / grid.voxel_mm[axis];
      if (!(std::abs(shift) < 0.1))
        return testing::AssertionFailure() << "bead " << b << " is off by " << shift << " along " << axis;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace tomonest::test
