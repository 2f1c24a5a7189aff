#include "reconstruction/operators/transform.hpp"

#include "reconstruction/geometry/footprint.hpp"

namespace tomonest {
namespace {

float peak_of(const Totals& measured) {
  if (std::isnan(measured.sum.value())) throw InputError("sampling: strips cannot take values that are not finite");
  return measured.peak;
}

Index verify(Projector& pair) {
  pair.submit(0);
  pair.verify(0);
  Tally tally;
  pair.report(tally);
  return tally.child_grids;
}

}  // namespace

Transform::Transform(const RayGeometry& geometry, DeviceGroup& devices, std::vector<std::unique_ptr<Projector>> pairs)
    : geometry_(geometry),
      devices_(devices),
      pairs_(std::move(pairs)),
      limits_(pairs_.at(0)->limits()),
      slabs_(devices.allotment().forward_slabs(geometry.grid())),
      child_grids_(pairs_.size()) {}

Projector& Transform::pair_of(const Member& member) {
  Projector& pair = *pairs_[member.number()];
  if (!child_grids_[member.number()]) {
    pair.allocate(devices_.allotment().capacity, member.processor().stream());
    child_grids_[member.number()] = 0;
  }
  return pair;
}

std::vector<Range> Transform::batches_of(Range views) const {
  const Index most = devices_.allotment().capacity.views;
  std::vector<Range> batches;
  for (Index first = views.begin; first < views.end; first += most)
    batches.push_back(Range{first, first + most} & views);
  return batches;
}

Range Transform::rows_reached(Range slices, Range views) const {
  return rows_of(geometry_.system, slices, views, limits_.margin) & Range{0, geometry_.system.rows};
}

void Transform::project_band(Member& member, const Store& volume, const Band& band, Index staged) {
  const Grid& grid = geometry_.grid();
  for (const Range slab : slabs_) {
    const Range rows = rows_reached(slab, band.views) & band.rows;
    if (rows.empty()) continue;
    const Range slices = Range{slab.begin - limits_.halo, slab.end + limits_.halo} & grid.box().z;
    const Layers voxels = member.open(volume, grid.box_of(slices), true, staged);
    pair_of(member).project(band, rows, slab, voxels.first + (slab.begin - slices.begin) * voxels.step);
  }
}

void Transform::forward(const Store& volume, const Store& out, Range views, std::optional<float> peak) {
  if (limits_.uses_half_floats && !peak) peak = peak_of(devices_.on_volumes(Measure{}, {volume}));
  const Allotment& allotment = devices_.allotment();
  devices_.each([&](Member& member) {
    Projector& pair = pair_of(member);
    if (limits_.uses_half_floats) pair.set_scale({.pending = half_float_scale(*peak)});
    for (const Range batch : batches_of(views)) {
      const Box share = allotment.shares.of({out.box().x, out.box().y, batch}, StoreKind::views, member.place());
      const Tiling bands(share, {.x = kMaxSide, .y = allotment.capacity.rows, .z = kMaxViews});
      for (Index i = 0; i < bands.count(); ++i) {
        const Band band{.views = batch, .rows = bands[i].y, .pixels = member.open(out, bands[i], false, 0)};
        if (limits_.adds_to_band) member.processor().apply(Fill{}, {.box = bands[i], .operands = {band.pixels}});
        pair.begin(band);
        project_band(member, volume, band, bands[i].count());
        pair.end(band);
        member.close(out, bands[i], band.pixels);
      }
    }
    *child_grids_[member.number()] += verify(pair);
  });
}

void Transform::adjoint(const Store& in, Range views, const Store& volume, Onto onto, std::optional<float> peak) {
  if (limits_.uses_half_floats && !peak) peak = peak_of(devices_.on_views(Measure{}, {in}, views));
  const Allotment& allotment = devices_.allotment();
  const Grid& grid = geometry_.grid();
  devices_.each([&](Member& member) {
    Projector& pair = pair_of(member);
    if (limits_.uses_half_floats) pair.set_scale({.pending = half_float_scale(*peak)});
    const Box share = allotment.shares.of(grid.box(), StoreKind::volume, member.place());
    for (const Range slab : slabs_of(share.z, allotment.adjoint_depth)) {
      const Box box = grid.box_of(slab);
      const Layers voxels = member.open(volume, box, onto == Onto::volume, 0);
      if (onto == Onto::zero) member.processor().apply(Fill{}, {.box = box, .operands = {voxels}});
      for (const Range batch : batches_of(views)) {
        const Range rows = rows_reached(slab, batch);
        if (rows.empty()) continue;
        const Layers pixels = member.open(in, {in.box().x, rows, batch}, true, box.count());
        pair.backproject({.slices = slab},
                         {.windows = {batch, std::vector(batch.size(), rows)},
                          .pixels = reinterpret_cast<std::byte*>(pixels.first),
                          .view_bytes = pixels.step * kFloatBytes},
                         voxels.first);
      }
      member.close(volume, box, voxels);
    }
    *child_grids_[member.number()] += verify(pair);
  });
}

Index Transform::child_grids() const {
  Index all = 0;
  for (const std::optional<Index> count : child_grids_) all += count.value_or(0);
  return all;
}

}  // namespace tomonest
