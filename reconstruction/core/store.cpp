#include "reconstruction/core/store.hpp"

#include <algorithm>
#include <utility>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/host_buffer.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/core/tiling.hpp"

namespace tomonest {
namespace {

class HostStorage : public Storage {
 public:
  explicit HostStorage(float* floats) : floats_(floats) {}
  explicit HostStorage(HostBuffer buffer) : buffer_(std::move(buffer)), floats_(buffer_.data<float>()) {}

  float* data() const override { return floats_; }
  void read(Index first, Index count, float* out) const override { std::copy_n(floats_ + first, count, out); }
  void write(Index first, Index count, const float* in) override { std::copy_n(in, count, floats_ + first); }

 private:
  HostBuffer buffer_;
  float* floats_;
};

}  // namespace

std::shared_ptr<float> Storage::buffer(Index floats) const {
  const auto memory = std::make_shared<HostBuffer>(floats * kFloatBytes);
  return {memory, memory->data<float>()};
}

std::shared_ptr<Storage> host_storage(float* floats) { return std::make_shared<HostStorage>(floats); }

std::shared_ptr<Storage> new_host_storage(Index floats) {
  return std::make_shared<HostStorage>(HostBuffer(floats * kFloatBytes));
}

Store::Store(std::array<Index, 3> size, std::vector<Shard> shards)
    : box_{{0, size[0]}, {0, size[1]}, {0, size[2]}}, shards_(std::move(shards)) {}

Store::Store(std::array<Index, 3> size, std::shared_ptr<Storage> whole) : Store(size, std::vector<Shard>()) {
  shards_.push_back({.box = box_, .storage = std::move(whole)});
}

Store Store::numbered_from(Index first) const {
  Store moved = *this;
  moved.box_.z = box_.z.shifted(first - box_.z.begin);
  for (Shard& shard : moved.shards_) shard.box.z = shard.box.z.shifted(first - box_.z.begin);
  return moved;
}

Layers Store::find(const Box& box, int gpu) const {
  for (const auto& [held, storage] : shards_) {
    if ((held & box) != box || storage->data() == nullptr || storage->gpu() != gpu) continue;
    return {.first = storage->data() + held.offset(0, box.y.begin, box.z.begin), .step = held.x.size() * held.y.size()};
  }
  return {};
}

std::vector<Store::Stretch> Store::stretches(const Box& box) const {
  std::vector<Stretch> all;
  Index missing = (box & box_).count();
  for (const auto& [held, storage] : shards_) {
    const Box shared = held & box;
    if (shared.empty()) continue;
    const Index layers_at_once = held.y == box.y ? shared.z.size() : 1;
    const Index count = shared.x.size() * shared.y.size() * layers_at_once;
    for (Index z = shared.z.begin; z < shared.z.end; z += layers_at_once) {
      all.push_back({.storage = storage.get(),
                     .in_storage = held.offset(0, shared.y.begin, z),
                     .in_box = box.offset(0, shared.y.begin, z),
                     .count = count});
    }
    missing -= shared.count();
  }
  if (missing != 0) throw MachineError("a part of an array is not in this process, which is a fault of tomonest's");
  return all;
}

void Store::read(const Box& box, float* out) const {
  for (const Stretch& part : stretches(box)) part.storage->read(part.in_storage, part.count, out + part.in_box);
}

void Store::write(const Box& box, const float* in) const {
  for (const Stretch& part : stretches(box)) part.storage->write(part.in_storage, part.count, in + part.in_box);
}

void copy(const Store& from, const Store& to, const Box& box, int lanes) {
  const Tiling bands(box, {.x = box.x.size(), .y = kStretchFloats / box.x.size()});
  std::vector<std::shared_ptr<float>> buffers(lanes);
  parallel_lanes(bands.count(), lanes, [&](Index i, int lane) {
    if (!buffers[lane]) buffers[lane] = from.buffer(std::min(kStretchFloats, box.count()));
    from.read(bands[i], buffers[lane].get());
    to.write(bands[i], buffers[lane].get());
  });
}

}  // namespace tomonest
