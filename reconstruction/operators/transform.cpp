#include "reconstruction/operators/transform.hpp"

#include <cmath>

#include "reconstruction/geometry/footprint.hpp"
#include "reconstruction/operators/elementwise.hpp"
#include "reconstruction/operators/pipeline.hpp"

namespace tomonest {
namespace {

float peak_of(const Totals& measured) {
  if (std::isnan(measured.sum.value())) throw InputError("sampling: strips cannot take values that are not finite");
  return measured.peak;
}

}  // namespace

Transform::Adjoint::Adjoint(const RayGeometry& geometry, const ProjectorMaker& make_projector,
                            StagingBuffers& staging) {
  std::unique_ptr<Projector> projector = make_projector(staging.device.info());
  auto own_loader = std::make_unique<StoreLoader>(staging, geometry.system, projector->limits());
  auto own_writer = std::make_unique<StoreWriter>(staging, geometry.grid());
  loader = own_loader.get();
  writer = own_writer.get();
  ViewReader reader(staging.device, std::move(own_loader), {}, geometry.system.view_count());
  pipeline =
      std::make_unique<Pipeline>(geometry.system, std::move(reader), std::move(projector), std::move(own_writer));
}

Plan Transform::plan(const RayGeometry& geometry, const ProjectorMaker& make_projector, const Workload& workload,
                     const Target& target, const Budgets& budgets, const Assignment& assignment) {
  const std::unique_ptr<ComputeDevice> device = make_device(target.info(0));
  StagingBuffers none(*device, {}, 1);
  return plan_sweep(*Adjoint(geometry, make_projector, none).pipeline, workload, target, budgets, assignment);
}

Transform::Transform(const RayGeometry& geometry, const ProjectorMaker& make_projector, const Plan& plan,
                     Cluster& cluster, WorkFolder* folder)
    : geometry_(geometry),
      plan_(plan),
      limits_(make_projector(plan.target.info(0))->limits()),
      devices_(plan, StagingSizes::of(geometry.system, limits_, plan.capacity()), cluster, folder) {
  for (DeviceGroup::Worker& worker : devices_.workers())
    adjoints_.emplace_back(geometry, make_projector, worker.staging);
  for (Index place = 0; place < plan.shares.devices; ++place) {
    const Range share = plan.shares.of(geometry.grid().box(), StoreKind::volume, place).z & plan.shares.crossed_slices;
    for (const Range slab : slabs_of(share, round_up(plan.depth, limits_.slice_step))) forward_slabs_.push_back(slab);
  }
}

void Transform::project_band(DeviceGroup::Worker& worker, const Store* volume, const Store& out, const Box& box) {
  const Grid& grid = geometry_.grid();
  StagingBuffers& staging = worker.staging;
  Projector& projector = adjoints_[worker.number].pipeline->projector();
  const Band band{.views = box.z, .rows = box.y, .pixels = staging.parts.open(out, box, false)};
  if (limits_.adds_to_band) worker.device->apply(Fill{}, {.box = box, .operands = {band.pixels}});
  Layers voxels;
  if (volume == nullptr) {
    const Box room = grid.box_of({0, staging.slabs.floats() / grid.slice_voxels()});
    voxels = staging.slabs.scratch(room).find(room, worker.device->info().gpu);
    worker.device->apply(Fill{1}, {.box = room, .operands = {voxels}});
  }
  projector.begin(band);
  for (const Range slab : forward_slabs_) {
    const Range rows = rows_of(geometry_.system, slab, band.views, limits_.margin) & band.rows;
    if (rows.empty()) continue;
    const Range slices = Range{slab.begin - limits_.halo, slab.end + limits_.halo} & grid.box().z;
    if (volume != nullptr) voxels = staging.slabs.open(*volume, grid.box_of(slices), true);
    projector.project(band, rows, slab, voxels.first + (slab.begin - slices.begin) * voxels.step);
    if (volume != nullptr) staging.slabs.release();
  }
  projector.end(band);
  staging.slabs.release();
  staging.parts.close(out, box, band.pixels);
  staging.parts.release();
}

void Transform::project(const Store* volume, const Store& out, Range views, float peak) {
  devices_.each([&](DeviceGroup::Worker& worker) {
    Pipeline& pipeline = *adjoints_[worker.number].pipeline;
    pipeline.allocate(plan_);
    if (limits_.uses_half_floats) pipeline.projector().set_scale({.pending = half_float_scale(peak)});
    for (Index first = views.begin; first < views.end; first += plan_.batch) {
      const Box batch{out.box().x, out.box().y, Range{first, first + plan_.batch} & views};
      const Box share = plan_.shares.of(batch, StoreKind::views, worker.place);
      const bool in_place = out.find(share, worker.device->info().gpu).first != nullptr;
      const Index step = std::max(plan_.rows.back(), in_place ? plan_.band_rows : 0);
      for (Index row = share.y.begin; row < share.y.end; row += step)
        project_band(worker, volume, out, {share.x, Range{row, row + step} & share.y, share.z});
    }
  });
}

void Transform::forward(const Store& volume, const Store& out, Range views, std::optional<float> peak) {
  if (limits_.uses_half_floats && !peak) peak = peak_of(devices_.on_volumes(Measure{}, {volume}));
  devices_.refresh(volume, StoreKind::volume, volume.box().z);
  project(&volume, out, views, peak.value_or(1));
}

void Transform::forward_ones(const Store& out, Range views) { project(nullptr, out, views, 1); }

void Transform::sum_slabs(DeviceGroup::Worker& worker, const Store& in, Range views, float peak) {
  const Adjoint& own = adjoints_[worker.number];
  own.loader->read_from(in);
  if (limits_.uses_half_floats) own.pipeline->projector().set_scale({.pending = half_float_scale(peak)});
  const Range share = plan_.shares.of(geometry_.grid().box(), StoreKind::volume, worker.place).z;
  sweep(std::array{own.pipeline.get()}, plan_, slabs_of(share, plan_.depth), views, {});
  own.writer->write_to({}, false);
}

void Transform::adjoint(const Store& in, Range views, const Store& volume, Onto onto, std::optional<float> peak) {
  if (limits_.uses_half_floats && !peak) peak = peak_of(devices_.on_views(Measure{}, {in}, views));
  devices_.refresh(in, StoreKind::views, views);
  devices_.each([&](DeviceGroup::Worker& worker) {
    adjoints_[worker.number].writer->write_to(volume, onto == Onto::volume);
    sum_slabs(worker, in, views, peak.value_or(1));
  });
}

Totals Transform::adjoint_into(const Store& in, Range views, float peak, const Operation& operation,
                               const std::vector<Store>& operands) {
  const bool reads_neighbours =
      std::visit([](const auto& kind) { return kind.kAccesses[0] == Access::neighbours; }, operation);
  const bool replaces = reads_neighbours && operands[1].box().empty();
  std::vector<InPlaceUpdate> updates;
  for (DeviceGroup::Worker& worker : devices_.workers()) updates.emplace_back(worker.staging, operands[0]);
  devices_.refresh(in, StoreKind::views, views);
  devices_.each([&](DeviceGroup::Worker& worker) {
    const auto use = [&, own = operands](const Store& sums, const Box& slab) mutable {
      own[1] = sums;
      apply_to(worker.staging, operation, own, slab.y, slab.z);
      if (replaces) updates[worker.number].replace(sums);
    };
    adjoints_[worker.number].writer->write_to(operands[1], false, use);
    sum_slabs(worker, in, views, peak);
  });
  return devices_.add_up([&](DeviceGroup::Worker& worker) { updates[worker.number].finish(); });
}

void Transform::verify() {
  devices_.each([&](DeviceGroup::Worker& worker) {
    Pipeline& pipeline = *adjoints_[worker.number].pipeline;
    pipeline.allocate(plan_);
    pipeline.projector().submit(0);
    pipeline.projector().verify(0);
    child_grids_ += pipeline.take_tally().child_grids;
  });
}

}  // namespace tomonest
