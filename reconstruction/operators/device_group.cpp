#include "reconstruction/operators/device_group.hpp"

#include <fmt/format.h>

#include <cstring>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/parallel.hpp"

namespace tomonest {
namespace {

/// An operation with its operands.
class BoundOperation {
 public:
  BoundOperation(const Operation& operation, const std::vector<Store>& operands)
      : operation_(operation),
        accesses_(std::visit([](const auto& kind) { return kind.kAccesses; }, operation)),
        operands_(operands) {}

  void run(StagingBuffer& staging, const Box& share) const {
    const Tiling blocks(share, lies_on(staging.device(), share) ? kWhole : cell_for(share, staging.floats()));
    for (Index i = 0; i < blocks.count(); ++i) run_block(staging, blocks[i]);
  }

 private:
  static constexpr CellShape kWhole{kMaxSide, kMaxSide, kMaxViews};

  int count() const { return static_cast<int>(operands_.size()); }
  Index halo(int operand) const { return accesses_[operand] == Access::neighbours ? 1 : 0; }
  Box with_halo(Box box, int operand) const {
    box.z = Range{box.z.begin - halo(operand), box.z.end + halo(operand)} & operands_[operand].box().z;
    return box;
  }

  bool lies_on(const ComputeDevice& device, const Box& box) const {
    for (int i = 0; i < count() && !box.empty(); ++i) {
      if (operands_[i].find(with_halo(box, i), device.info().gpu).first == nullptr) return false;
    }
    return true;
  }

  /// Whole layers if some fit, and otherwise rows of one.
  CellShape cell_for(const Box& box, Index staging_floats) const {
    const Index layers = (staging_floats / (box.x.size() * box.y.size()) - 2 * halo(0)) / count();
    if (layers > 0) return {.x = kWhole.x, .y = kWhole.y, .z = layers};
    return {.x = kWhole.x, .y = staging_floats / count() / box.x.size()};
  }

  void run_block(StagingBuffer& staging, const Box& box) const {
    Block block{.box = box};
    Index staged = 0;
    for (int i = 0; i < count(); ++i) {
      const Box opened = with_halo(box, i);
      block.operands[i] = staging.open(operands_[i], opened, accesses_[i] != Access::write, staged);
      block.operands[i].first += (box.z.begin - opened.z.begin) * block.operands[i].step;
      staged += opened.count();
    }
    staging.device().apply(operation_, block);
    for (int i = 0; i < count(); ++i) {
      if (accesses_[i] == Access::write || accesses_[i] == Access::update)
        staging.close(operands_[i], box, block.operands[i]);
    }
  }

  const Operation& operation_;
  Accesses accesses_;
  const std::vector<Store>& operands_;
};

}  // namespace

DeviceGroup::DeviceGroup(const Plan& plan, Index staging_floats, Cluster& cluster, WorkFolder* folder)
    : plan_(plan), cluster_(cluster), folder_(folder) {
  const int count = plan.target.workers();
  for (int number = 0; number < count; ++number) {
    std::unique_ptr<ComputeDevice> device = make_device(plan.target.info(number));
    const StagingBuffer staging(*device, staging_floats, plan.readers);
    workers_.push_back({std::move(device), staging, number, Index{cluster.rank()} * count + number});
  }
}

Box DeviceGroup::own_share(const Box& box, StoreKind kind) const {
  const Box first = plan_.shares.of(box, kind, workers_.front().place);
  const Box last = plan_.shares.of(box, kind, workers_.back().place);
  return {box.x, {first.y.begin, last.y.end}, {first.z.begin, last.z.end}};
}

Store DeviceGroup::make_store(const std::string& name) {
  const auto& [shape, location, bytes] = plan_.store(name);
  if (location == Location::host) return {shape.size, new_host_storage(shape.box().count())};
  if (location == Location::file && folder_ == nullptr)
    throw InputError("reconstruction.host_memory", "the solver's state does not fit host_memory, and it has no folder");
  std::vector<Store::Shard> shards;
  for (Index place = 0; place < plan_.shares.devices; ++place) {
    const Box share = plan_.shares.of(shape.box(), shape.kind, place);
    if (share.empty()) continue;
    if (location == Location::file) {
      // No file has two writers, so machines need not agree on its pages.
      shards.push_back(
          {.box = share,
           .storage = folder_->open(fmt::format("{}{}-{}", WorkFolder::kScratchPrefix, name, place), share.count())});
    } else {
      ComputeDevice& device = *workers_.at(place).device;
      const std::shared_ptr<void> scope = device.enter();
      shards.push_back({.box = share, .storage = device.allocate(share.count())});
    }
  }
  return {shape.size, std::move(shards)};
}

void DeviceGroup::each(const std::function<void(Worker&)>& work) {
  parallel_lanes(std::ssize(workers_), static_cast<int>(workers_.size()), [&](Index number, int /*lane*/) {
    const std::shared_ptr<void> scope = workers_[number].device->enter();
    work(workers_[number]);
  });
  if (plan_.shares.devices > 1) meet();
}

void DeviceGroup::meet() {
  for (const Worker& worker : workers_) {
    const std::shared_ptr<void> scope = worker.device->enter();
    worker.device->wait();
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
  const BoundOperation bound(operation, operands);
  std::vector<Totals> parts(workers_.size());
  each([&](Worker& worker) {
    bound.run(worker.staging, plan_.shares.of(box, kind, worker.place));
    parts[worker.number] = worker.device->take_totals();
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
