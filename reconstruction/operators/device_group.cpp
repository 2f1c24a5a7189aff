#include "reconstruction/operators/device_group.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/operators/elementwise.hpp"
#include "reconstruction/operators/exchange.hpp"

namespace tomonest {

DeviceGroup::DeviceGroup(const Plan& plan, const StagingSizes& staging, Cluster& cluster, WorkFolder* folder)
    : plan_(plan), cluster_(cluster), folder_(folder) {
  const int count = plan.target.workers();
  for (int number = 0; number < count; ++number) {
    std::unique_ptr<ComputeDevice> device = make_device(plan.target.info(number));
    for (int other = 0; other < count && count > 1; ++other) {
      const std::shared_ptr<void> scope = device->enter();
      device->connect(plan.target.info(other));
    }
    StagingBuffers buffers(*device, staging, plan.readers);
    workers_.push_back({std::move(device), std::move(buffers), number, plan.shares.places.begin + number});
  }
}

Store DeviceGroup::make_store(const std::string& name) {
  const PlacedStore& placed = plan_.store(name);
  std::vector<Store::Shard> shards;
  for (const Worker& worker : workers_) {
    const std::shared_ptr<void> scope = worker.device->enter();
    Box left = plan_.shares.kept(placed.shape, worker.place);
    const auto add = [&](Index layers, const auto& allocate) {
      const Box box{left.x, left.y, left.z & Range{left.z.begin, left.z.begin + layers}};
      if (box.empty()) return;
      shards.push_back({.box = box, .storage = allocate(box.count())});
      left.z.begin = box.z.end;
    };
    add(placed.device_layers, [&](Index floats) { return worker.device->allocate(floats); });
    // Pages that are seldom used are not pinned, so that they cost nothing until then.
    const Index steady = std::clamp<Index>(placed.shape.used_layers - placed.device_layers, 0, placed.host_layers);
    add(steady, [&](Index floats) { return worker.device->allocate_on_host(floats); });
    add(placed.host_layers - steady, new_host_storage);
    add(kMaxViews, [&](Index floats) {
      if (folder_ == nullptr)
        throw InputError("reconstruction.host_memory",
                         "the solver's state does not fit host_memory, and it has no folder");
      return folder_->open(fmt::format("{}{}-{}", WorkFolder::kScratchPrefix, name, worker.place), floats);
    });
  }
  return {placed.shape.size, std::move(shards)};
}

void DeviceGroup::each(const std::function<void(Worker&)>& work) {
  parallel_lanes(std::ssize(workers_), static_cast<int>(workers_.size()), [&](Index number, int /*lane*/) {
    const std::shared_ptr<void> scope = workers_[number].device->enter();
    work(workers_[number]);
    workers_[number].device->await_puts();
  });
  if (workers_.size() > 1) wait();
}

Totals DeviceGroup::add_up(const std::function<void(Worker&)>& work) {
  std::vector<Totals> parts(workers_.size());
  each([&](Worker& worker) {
    work(worker);
    worker.device->await_puts();
    parts[worker.number] = worker.device->take_totals();
  });
  Totals own;
  for (const Totals& part : parts) own.merge(part);
  Totals all;
  for (const Totals& part : values_of_all(cluster_, own)) all.merge(part);
  return all;
}

void DeviceGroup::wait() {
  for (const Worker& worker : workers_) {
    const std::shared_ptr<void> scope = worker.device->enter();
    worker.device->wait();
  }
}

void DeviceGroup::refresh(const Store& store, StoreKind kind, Range layers) {
  if (cluster_.size() == 1) return;
  wait();
  const Box box{store.box().x, store.box().y, layers};
  receive_from_others(cluster_, store, plan_.shares.own(box, kind), store, plan_.shares.held(box, kind));
}

Store DeviceGroup::gather(const Store& store, StoreKind kind, const Box& wanted) {
  wait();
  const Box own = plan_.shares.own(store.box(), kind);
  Store gathered({store.box().x.end, store.box().y.end, store.box().z.end},
                 {{.box = wanted, .storage = new_host_storage(wanted.count())}});
  if (!(own & wanted).empty()) copy(store, gathered, own & wanted, plan_.readers);
  receive_from_others(cluster_, store, own, gathered, wanted);
  return gathered;
}

std::vector<float> DeviceGroup::gather_rows(const Store& store, StoreKind kind, const std::vector<Box>& rows) {
  wait();
  const Index width = rows.at(0).count();
  const auto is_of = [&](int rank, const Box& row) {
    const Range places = Range{0, std::ssize(workers_)}.shifted(rank * std::ssize(workers_));
    return !(plan_.shares.of(store.box(), kind, places) & row).empty();
  };
  std::vector<float> floats;
  for (const Box& row : rows) {
    if (!is_of(cluster_.rank(), row)) continue;
    floats.resize(floats.size() + width);
    store.read(row, &floats[floats.size() - width]);
  }
  if (cluster_.size() == 1) return floats;

  const std::vector<std::string> all =
      cluster_.exchange({reinterpret_cast<const char*>(floats.data()), floats.size() * sizeof(float)});
  floats.resize(rows.size() * width);
  for (int rank = 0; rank < cluster_.size(); ++rank) {
    const char* next = all[rank].data();
    for (Index i = 0; i < std::ssize(rows); ++i) {
      if (!is_of(rank, rows[i])) continue;
      std::memcpy(&floats[i * width], next, width * kFloatBytes);
      next += width * kFloatBytes;
    }
  }
  return floats;
}

Totals DeviceGroup::on_volumes(const Operation& operation, const std::vector<Store>& operands) {
  return apply(operation, operands, operands[0].box(), StoreKind::volume);
}

Totals DeviceGroup::on_views(const Operation& operation, const std::vector<Store>& operands, Range views) {
  return apply(operation, operands, {operands[0].box().x, operands[0].box().y, views}, StoreKind::views);
}

Totals DeviceGroup::apply(const Operation& operation, const std::vector<Store>& operands, const Box& box,
                          StoreKind kind) {
  return add_up([&](Worker& worker) {
    const Box share = plan_.shares.of(box, kind, worker.place);
    apply_to(worker.staging, operation, operands, share.y, share.z);
  });
}

}  // namespace tomonest
