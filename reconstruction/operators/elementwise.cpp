#include "reconstruction/operators/elementwise.hpp"

#include <algorithm>

namespace tomonest {
namespace {

/// An operation with its operands.
class BoundOperation {
 public:
  BoundOperation(StagingBuffers& staging, const Operation& operation, const std::vector<Store>& operands)
      : staging_(staging),
        operation_(operation),
        accesses_(std::visit([](const auto& kind) { return kind.kAccesses; }, operation)),
        operands_(operands) {
    for (int i = 0; i < std::ssize(operands); ++i) {
      if (!operands[i].box().empty()) given_.push_back(i);
    }
  }

  void run(const Box& box) const {
    if (box.empty()) return;
    const Tiling blocks(box, cell_for(box));
    for (Index i = 0; i < blocks.count(); ++i) run_block(blocks[i]);
  }

 private:
  Index halo(int operand) const { return accesses_[operand] == Access::neighbours ? 1 : 0; }
  /// What a block needs of one operand.
  Box part_of(int operand, const Box& block) const {
    const Box& all = operands_[operand].box();
    return {all.x, block.y, Range{block.z.begin - halo(operand), block.z.end + halo(operand)} & all.z};
  }

  /// All of the box if nothing is staged, whole layers if some fit, and otherwise rows of one.
  CellShape cell_for(const Box& box) const {
    Index row_floats = 0;
    Index halo_floats = 0;
    for (const int i : given_) {
      const Box part = part_of(i, box);
      if (operands_[i].find(part, staging_.device.info().gpu).first != nullptr) continue;
      row_floats += part.x.size();
      halo_floats += 2 * halo(i) * part.x.size() * part.y.size();
    }
    if (row_floats == 0) return {kMaxSide, kMaxSide, kMaxViews};
    const Index layers = (staging_.parts.floats() - halo_floats) / (row_floats * box.y.size());
    if (layers > 0) return {.x = kMaxSide, .y = kMaxSide, .z = layers};
    return {.x = kMaxSide, .y = std::max<Index>(staging_.parts.floats() / row_floats, 1)};
  }

  void run_block(const Box& box) const {
    Block block{.box = box};
    for (const int i : given_) {
      const Box part = part_of(i, box);
      block.operands[i] = staging_.parts.open(operands_[i], part, accesses_[i] != Access::write);
      block.operands[i].first += (box.z.begin - part.z.begin) * block.operands[i].step;
      block.widths[i] = part.x.size();
    }
    staging_.device.apply(operation_, block);
    for (const int i : given_) {
      if (accesses_[i] == Access::write || accesses_[i] == Access::update)
        staging_.parts.close(operands_[i], part_of(i, box), block.operands[i]);
    }
    staging_.parts.release();
  }

  StagingBuffers& staging_;
  const Operation& operation_;
  Accesses accesses_;
  const std::vector<Store>& operands_;
  std::vector<int> given_;
};

}  // namespace

void apply_to(StagingBuffers& staging, const Operation& operation, const std::vector<Store>& operands, Range rows,
              Range layers) {
  BoundOperation(staging, operation, operands).run({operands[0].box().x, rows, layers});
}

void InPlaceUpdate::replace(const Store& slab) {
  Range slices = slab.box().z;
  if (first_.box().empty()) first_ = hold(staging_.first_slice, slab, slices.begin++);
  put_held(staging_.last_slices, last_);
  if (!slices.empty()) last_ = hold(staging_.last_slices, slab, --slices.end);
  if (!slices.empty()) put(slab, slices);
}

void InPlaceUpdate::finish() {
  put_held(staging_.first_slice, first_);
  put_held(staging_.last_slices, last_);
}

void InPlaceUpdate::put(const Store& from, Range slices) const {
  const Box box{from.box().x, from.box().y, slices};
  staging_.device.put(from.find(box, staging_.device.info().gpu).first, volume_.stretches(box), staging_.lanes);
}

Store InPlaceUpdate::hold(StagingBuffer& buffer, const Store& slab, Index slice) const {
  const Box box{slab.box().x, slab.box().y, {slice, slice + 1}};
  Store held = buffer.scratch(box);
  staging_.device.fetch(slab.stretches(box), held.find(box, staging_.device.info().gpu).first, staging_.lanes);
  return held;
}

void InPlaceUpdate::put_held(StagingBuffer& buffer, Store& held) const {
  if (held.box().empty()) return;
  put(held, held.box().z);
  buffer.release();
  held = {};
}

}  // namespace tomonest
