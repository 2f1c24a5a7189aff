#include "reconstruction/operators/shares.hpp"

#include <algorithm>

#include "reconstruction/core/tiling.hpp"

namespace tomonest {

Box Shares::of(Box box, StoreKind kind, Range some_places) const {
  const auto share = [&](Range all) {
    return Range{share_of(all, some_places.begin, devices).begin, share_of(all, some_places.end - 1, devices).end};
  };
  if (kind == StoreKind::views) return {box.x, share(box.y), box.z};
  const Range steps = share({0, ceil_div(box.z.end, slice_step)});
  return {box.x, box.y, {std::min(steps.begin * slice_step, box.z.end), std::min(steps.end * slice_step, box.z.end)}};
}

Box Shares::held(const Box& box, StoreKind kind) const {
  return box & (kind == StoreKind::views ? Box{box.x, held_rows, box.z} : Box{box.x, box.y, held_slices});
}

Box Shares::kept(const StoreShape& shape, Index place) const {
  Box box = of(shape.box(), shape.kind, place);
  if (!shape.has_margins) return box;
  const int axis = shape.kind == StoreKind::views ? 1 : 2;
  const Range all = held(shape.box(), shape.kind)[axis];
  if (place == places.begin) box[axis].begin = all.begin;
  if (place == places.end - 1) box[axis].end = all.end;
  return box;
}

}  // namespace tomonest
