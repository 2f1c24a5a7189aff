#include "reconstruction/operators/transform.hpp"

#include <cmath>

#include "reconstruction/geometry/footprint.hpp"
#include "reconstruction/operators/pipeline.hpp"

namespace tomonest {
namespace {

float peak_of(const Totals& measured) {
  if (std::isnan(measured.sum.value())) throw InputError("sampling: strips cannot take values that are not finite");
  return measured.peak;
}

}  // namespace

Transform::Adjoint::Adjoint(const RayGeometry& geometry, const ProjectorMaker& make_projector, StagingBuffer& staging) {
  std::unique_ptr<Projector> projector = make_projector(staging.device().info());
  auto own_loader = std::make_unique<StoreLoader>(staging, geometry.system, projector->limits());
  auto own_writer = std::make_unique<StoreWriter>(staging, geometry.grid());
  loader = own_loader.get();
  writer = own_writer.get();
  ViewReader reader(staging.device(), std::move(own_loader), {}, geometry.system.view_count());
  pipeline =
      std::make_unique<Pipeline>(geometry.system, std::move(reader), std::move(projector), std::move(own_writer));
}

Plan Transform::plan(const RayGeometry& geometry, const ProjectorMaker& make_projector, const Workload& workload,
                     const Target& target, const Budgets& budgets, const Assignment& assignment) {
  const std::unique_ptr<ComputeDevice> device = make_device(target.info(0));
  StagingBuffer none(*device, 0, 1);
  return plan_sweep(*Adjoint(geometry, make_projector, none).pipeline, workload, target, budgets, assignment);
}

Transform::Transform(const RayGeometry& geometry, const ProjectorMaker& make_projector, const Plan& plan,
                     Cluster& cluster, WorkFolder* folder)
    : geometry_(geometry),
      plan_(plan),
      limits_(make_projector(plan.target.info(0))->limits()),
      devices_(plan, staging_floats(geometry.system, limits_, plan.capacity()), cluster, folder) {
  for (DeviceGroup::Worker& worker : devices_.workers())
    adjoints_.emplace_back(geometry, make_projector, worker.staging);
  for (Index place = 0; place < plan.shares.devices; ++place) {
    const Range share = plan.shares.of(geometry.grid().box(), StoreKind::volume, place).z;
    for (const Range slab : slabs_of(share, round_up(plan.depth, limits_.slice_step))) forward_slabs_.push_back(slab);
  }
}

void Transform::project_band(DeviceGroup::Worker& worker, const Store& volume, const Store& out, const Box& box) {
  const Grid& grid = geometry_.grid();
  Projector& projector = adjoints_[worker.number].pipeline->projector();
  const Band band{.views = box.z, .rows = box.y, .pixels = worker.staging.open(out, box, false, 0)};
  if (limits_.adds_to_band) worker.device->apply(Fill{}, {.box = box, .operands = {band.pixels}});
  projector.begin(band);
  for (const Range slab : forward_slabs_) {
    const Range rows = rows_of(geometry_.system, slab, band.views, limits_.margin) & band.rows;
    if (rows.empty()) continue;
    const Range slices = Range{slab.begin - limits_.halo, slab.end + limits_.halo} & grid.box().z;
    const Layers voxels = worker.staging.open(volume, grid.box_of(slices), true, box.count());
    projector.project(band, rows, slab, voxels.first + (slab.begin - slices.begin) * voxels.step);
  }
  projector.end(band);
  worker.staging.close(out, box, band.pixels);
}

void Transform::forward(const Store& volume, const Store& out, Range views, std::optional<float> peak) {
  if (limits_.uses_half_floats && !peak) peak = peak_of(devices_.on_volumes(Measure{}, {volume}));
  devices_.each([&](DeviceGroup::Worker& worker) {
    Pipeline& pipeline = *adjoints_[worker.number].pipeline;
    pipeline.allocate(plan_);
    if (limits_.uses_half_floats) pipeline.projector().set_scale({.pending = half_float_scale(*peak)});
    for (Index first = views.begin; first < views.end; first += plan_.batch) {
      const Box batch{out.box().x, out.box().y, Range{first, first + plan_.batch} & views};
      const Tiling bands(plan_.shares.of(batch, StoreKind::views, worker.place),
                         {.x = kMaxSide, .y = plan_.rows.back(), .z = kMaxViews});
      for (Index i = 0; i < bands.count(); ++i) project_band(worker, volume, out, bands[i]);
    }
    pipeline.projector().submit(0);
    pipeline.projector().verify(0);
    child_grids_ += pipeline.take_tally().child_grids;
  });
}

void Transform::adjoint(const Store& in, Range views, const Store& volume, Onto onto, std::optional<float> peak) {
  if (limits_.uses_half_floats && !peak) peak = peak_of(devices_.on_views(Measure{}, {in}, views));
  devices_.each([&](DeviceGroup::Worker& worker) {
    const Adjoint& own = adjoints_[worker.number];
    own.loader->read_from(in);
    own.writer->write_to(volume, onto == Onto::volume);
    if (limits_.uses_half_floats) own.pipeline->projector().set_scale({.pending = half_float_scale(*peak)});
    const Range share = plan_.shares.of(geometry_.grid().box(), StoreKind::volume, worker.place).z;
    child_grids_ += sweep(std::array{own.pipeline.get()}, plan_, slabs_of(share, plan_.depth), views, {}).child_grids;
  });
}

}  // namespace tomonest
