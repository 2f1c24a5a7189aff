#include "reconstruction/operators/placement.hpp"

#include <algorithm>

#include "reconstruction/geometry/footprint.hpp"

namespace tomonest {
namespace {

Range with_border(Range range, Index border) { return {range.begin - border, range.end + border}; }

/// `own` stays where it is, even if it is empty.
Range joined(Range own, Range more) { return more.empty() ? own : own | more; }

/// What this process's devices keep of one Store.
class KeptLayers {
 public:
  KeptLayers(const StoreShape& shape, const Shares& shares) {
    for (Index place = shares.places.begin; place < shares.places.end; ++place) {
      if (const Box box = shares.kept(shape, place); !box.empty()) boxes_.push_back(box);
    }
  }

  Index count() const {
    Index most = 0;
    for (const Box& box : boxes_) most = std::max(most, box.z.size());
    return most;
  }

  /// Of some layers, counted from each device's first: the most on one device, and the sum over all.
  Index most_bytes(Range layers) const {
    Index most = 0;
    for (const Box& box : boxes_) most = std::max(most, bytes_of(box, layers));
    return most;
  }
  Index all_bytes(Range layers) const {
    Index sum = 0;
    for (const Box& box : boxes_) sum += bytes_of(box, layers);
    return sum;
  }

 private:
  static Index bytes_of(const Box& box, Range layers) {
    return Box{box.x, box.y, box.z & layers.shifted(box.z.begin)}.count() * kFloatBytes;
  }

  std::vector<Box> boxes_;
};

/// Moves layers of a Store out of its file, up to `layers`, as far as the `room` allows. Returns what that takes.
Memory bring_nearer(PlacedStore& placed, const Plan& plan, Index layers, Memory room) {
  const KeptLayers kept(placed.shape, plan.shares);
  const bool on_gpu = plan.target.device == Device::cuda;
  const auto fill = [&](Index& own, Index layer_bytes, Index free) {
    const Index left = std::min(layers, kept.count()) - placed.device_layers - placed.host_layers;
    if (left > 0) own += std::clamp<Index>(free / layer_bytes, 0, left);
  };
  fill(placed.device_layers, kept.most_bytes({0, 1}), on_gpu ? room.gpu : room.host);
  if (on_gpu) fill(placed.host_layers, kept.all_bytes({0, 1}), room.host);

  const Index in_memory = placed.device_layers + placed.host_layers;
  const Index on_device = kept.most_bytes({0, placed.device_layers});
  const Memory before = placed.bytes;
  placed.bytes = on_gpu ? Memory{.host = kept.all_bytes({placed.device_layers, in_memory}), .gpu = on_device}
                        : Memory{.host = on_device};
  placed.file_bytes = kept.all_bytes({in_memory, placed.shape.used_layers});
  return placed.bytes - before;
}

}  // namespace

Shares shares_for(const SystemGeometry& geometry, const Projector::Limits& limits, Index workers,
                  const Assignment& assignment, Index row_margin) {
  const Index first = assignment.processes > 1 ? assignment.rank * workers : 0;
  Shares shares{
      .devices = workers * assignment.processes, .places = {first, first + workers}, .slice_step = limits.slice_step};
  if (assignment.processes == 1 || !limits.projects) return shares;

  const Range views{0, geometry.view_count()};
  const Range slices = shares.own(geometry.grid.box(), StoreKind::volume).z;
  const Range rows = shares.own({{0, geometry.columns}, {0, geometry.rows}, views}, StoreKind::views).y;
  Range crossed{kMaxSide, 0};
  for (const Range slab : slabs_of(geometry.grid.box().z, round_up(kRun, limits.slice_step))) {
    if (!(rows_of(geometry, slab, views, limits.margin) & rows).empty()) crossed = crossed | slab;
  }
  shares.crossed_slices = crossed;
  // A penalty reads one slice on each side.
  shares.held_slices = joined(with_border(slices, 1), with_border(crossed, limits.halo));
  shares.held_rows =
      slices.empty() ? rows : joined(rows, rows_of(geometry, slices, views, std::max(limits.margin, row_margin)));
  return shares;
}

Index bytes_to_keep(const std::vector<StoreShape>& shapes, const Shares& shares) {
  Index bytes = 0;
  for (const StoreShape& shape : shapes) bytes += KeptLayers(shape, shares).most_bytes({0, shape.used_layers});
  return bytes;
}

void place_stores(const std::vector<StoreShape>& shapes, Memory budget, Plan& plan) {
  // The Stores that come first leave a quarter of the room, unless all were planned to fit.
  Memory first_room = budget - plan.bytes;
  if (plan.staged) first_room = {.host = first_room.host / 4 * 3, .gpu = first_room.gpu / 4 * 3};
  for (const StoreShape& shape : shapes) {
    Memory room = budget - plan.bytes;
    if (shape.comes_first) room = {std::min(room.host, first_room.host), std::min(room.gpu, first_room.gpu)};
    if (shape.is_optional && (plan.target.device != Device::cuda || bytes_to_keep({shape}, plan.shares) > room.gpu))
      continue;
    PlacedStore& placed = plan.stores.emplace_back(PlacedStore{shape});
    plan.bytes += bring_nearer(placed, plan, shape.used_layers, room);
    if (shape.comes_first) first_room = first_room - placed.bytes;
    const Index used = std::min(shape.used_layers, KeptLayers(shape, plan.shares).count());
    if (placed.device_layers < used)
      placed.farthest = placed.device_layers + placed.host_layers < used ? Location::file : Location::host;
  }
  for (PlacedStore& placed : plan.stores) {
    if (placed.shape.used_layers < kMaxViews) plan.bytes += bring_nearer(placed, plan, kMaxViews, budget - plan.bytes);
  }
}

}  // namespace tomonest
