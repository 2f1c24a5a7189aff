#include "reconstruction/operators/device_group.hpp"

#include <fmt/format.h>

#include <cstring>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/cpu/processor.hpp"
#include "reconstruction/projectors/cuda/parts.hpp"

namespace tomonest {
namespace {

/// An operation with its operands.
class Task {
 public:
  Task(const Operation& operation, const std::vector<Store>& operands)
      : operation_(operation),
        accesses_(std::visit([](const auto& kind) { return kind.kAccesses; }, operation)),
        operands_(operands) {}

  void run(Member& member, const Box& share, Index staging_floats) const {
    const Tiling blocks(share, lies_on(member, share) ? kWhole : cell_for(share, staging_floats));
    for (Index i = 0; i < blocks.count(); ++i) run_block(member, blocks[i]);
  }

 private:
  static constexpr CellShape kWhole{kMaxSide, kMaxSide, kMaxViews};

  int count() const { return static_cast<int>(operands_.size()); }
  Index halo(int operand) const { return accesses_[operand] == Access::neighbours ? 1 : 0; }
  Box with_halo(Box box, int operand) const {
    box.z = Range{box.z.begin - halo(operand), box.z.end + halo(operand)} & operands_[operand].box().z;
    return box;
  }

  bool lies_on(const Member& member, const Box& box) const {
    for (int i = 0; i < count() && !box.empty(); ++i) {
      if (operands_[i].find(with_halo(box, i), member.processor().gpu()).first == nullptr) return false;
    }
    return true;
  }

  /// Whole layers if some fit, and otherwise rows of one.
  CellShape cell_for(const Box& box, Index staging_floats) const {
    const Index layers = (staging_floats / (box.x.size() * box.y.size()) - 2 * halo(0)) / count();
    if (layers > 0) return {.x = kWhole.x, .y = kWhole.y, .z = layers};
    return {.x = kWhole.x, .y = staging_floats / count() / box.x.size()};
  }

  void run_block(Member& member, const Box& box) const {
    Block block{.box = box};
    Index staged = 0;
    for (int i = 0; i < count(); ++i) {
      const Box opened = with_halo(box, i);
      block.operands[i] = member.open(operands_[i], opened, accesses_[i] != Access::write, staged);
      block.operands[i].first += (box.z.begin - opened.z.begin) * block.operands[i].step;
      staged += opened.count();
    }
    member.processor().apply(operation_, block);
    for (int i = 0; i < count(); ++i) {
      if (accesses_[i] == Access::write || accesses_[i] == Access::update)
        member.close(operands_[i], box, block.operands[i]);
    }
  }

  const Operation& operation_;
  Accesses accesses_;
  const std::vector<Store>& operands_;
};

}  // namespace

Member::Member(std::unique_ptr<Processor> processor, int number, Index place, Index staging_floats)
    : processor_(std::move(processor)), number_(number), place_(place), staging_floats_(staging_floats) {}

Layers Member::open(const Store& store, const Box& box, bool reads, Index at) {
  if (const Layers found = store.find(box, processor_->gpu()); found.first != nullptr) return found;
  if (at + box.count() > staging_floats_)
    throw MachineError("a part of an array is larger than its plan allows, which is a fault of tomonest's");
  if (!staging_) staging_ = processor_->allocate(staging_floats_);
  if (reads) processor_->fetch(store, box, staging_->data() + at);
  return {.first = staging_->data() + at, .step = box.x.size() * box.y.size()};
}

void Member::close(const Store& store, const Box& box, Layers layers) const {
  if (store.find(box, processor_->gpu()).first == nullptr) processor_->put(layers.first, store, box);
}

DeviceGroup::DeviceGroup(const Target& target, const Allotment& allotment, Cluster& cluster, WorkFolder* folder)
    : allotment_(allotment), cluster_(cluster), folder_(folder) {
  for (int number = 0; number < target.workers(); ++number) {
    members_.emplace_back(target.device == Device::cuda ? cuda::make_processor(target.gpus[number], allotment.lanes)
                                                        : cpu::make_processor(),
                          number, Index{cluster.rank()} * target.workers() + number, allotment.staging_floats);
  }
}

Box DeviceGroup::own_share(const Box& box, StoreKind kind) const {
  const Box first = allotment_.shares.of(box, kind, members_.front().place());
  const Box last = allotment_.shares.of(box, kind, members_.back().place());
  return {box.x, {first.y.begin, last.y.end}, {first.z.begin, last.z.end}};
}

Store DeviceGroup::make_store(const StoreShape& shape, Home home, const std::string& name) {
  if (home == Home::host) return {shape.size, new_host_storage(shape.box().count())};
  if (home == Home::file && folder_ == nullptr)
    throw InputError("reconstruction.host_memory", "the solver's state does not fit host_memory, and it has no folder");
  std::vector<Store::Shard> shards;
  for (Index place = 0; place < allotment_.shares.devices; ++place) {
    const Box share = allotment_.shares.of(shape.box(), shape.kind, place);
    if (share.empty()) continue;
    if (home == Home::file) {
      // No file has two writers, so machines need not agree on its pages.
      shards.push_back(
          {.box = share,
           .storage = folder_->open(fmt::format("{}{}-{}", WorkFolder::kScratchPrefix, name, place), share.count())});
    } else {
      Processor& processor = members_.at(place).processor();
      const std::shared_ptr<void> scope = processor.enter();
      shards.push_back({.box = share, .storage = processor.allocate(share.count())});
    }
  }
  return {shape.size, std::move(shards)};
}

void DeviceGroup::each(const std::function<void(Member&)>& work) {
  parallel_lanes(std::ssize(members_), static_cast<int>(members_.size()), [&](Index number, int /*lane*/) {
    const std::shared_ptr<void> scope = members_[number].processor().enter();
    work(members_[number]);
  });
  if (allotment_.shares.devices > 1) meet();
}

void DeviceGroup::meet() {
  for (const Member& member : members_) {
    const std::shared_ptr<void> scope = member.processor().enter();
    member.processor().wait();
  }
  if (cluster_.size() == 1) return;
  folder_->flush();
  cluster_.exchange("");
  folder_->refresh();
}

Totals DeviceGroup::on_volumes(const Operation& operation, const std::vector<Store>& operands) {
  return apply(operation, operands, operands[0].box(), StoreKind::volume);
}

Totals DeviceGroup::on_views(const Operation& operation, const std::vector<Store>& operands, Range views) {
  return apply(operation, operands, {operands[0].box().x, operands[0].box().y, views}, StoreKind::views);
}

Totals DeviceGroup::apply(const Operation& operation, const std::vector<Store>& operands, const Box& box,
                          StoreKind kind) {
  const Task task(operation, operands);
  std::vector<Totals> parts(members_.size());
  each([&](Member& member) {
    task.run(member, allotment_.shares.of(box, kind, member.place()), allotment_.staging_floats);
    parts[member.number()] = member.processor().take_totals();
  });
  Totals own;
  for (const Totals& part : parts) own.merge(part);
  Totals all;
  for (const std::string& bytes : cluster_.exchange({reinterpret_cast<const char*>(&own), sizeof(own)})) {
    std::memcpy(&own, bytes.data(), sizeof(own));
    all.merge(own);
  }
  return all;
}

}  // namespace tomonest
