#include "reconstruction/device/cpu/worker.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "reconstruction/core/host_buffer.hpp"
#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/parallel.hpp"

namespace tomonest::cpu {
namespace {

/// One core's time to copy a byte from or to the page cache.
constexpr double kByteSeconds = 0.5e-9;
/// Starting and joining a batch's threads.
constexpr double kBatchSeconds = 2e-4;

class CpuWorker : public Worker {
 public:
  explicit CpuWorker(const Traffic& traffic) : traffic_(traffic), shape_(traffic.source.shape()) {}

  Memory memory(const Capacity& capacity) const override {
    return {.host = capacity.views * view_bytes(capacity) + capacity.slab_buffers * slab_bytes(capacity) +
                    capacity.writers * gather_bytes() + traffic_.scratch_bytes(capacity.readers, capacity.writers)};
  }
  Memory memory_to_hold(Index bytes) const override { return {.host = bytes}; }

  double seconds(const Capacity& capacity) const override {
    const Index bytes = ceil_div(capacity.views, capacity.readers) * view_bytes(capacity);
    return kBatchSeconds + kByteSeconds * static_cast<double>(bytes);
  }
  double write_seconds(const Capacity& capacity) const override {
    return kByteSeconds * static_cast<double>(slab_bytes(capacity)) / capacity.writers;
  }

  DeviceStream open() override { return nullptr; }
  std::byte* hold(Index bytes) override { return held_.emplace_back(bytes).data(); }

  void allocate(const Capacity& capacity, DeviceStream /*stream*/) override {
    capacity_ = capacity;
    raw_ = HostBuffer(capacity.views * view_bytes(capacity));
    gathered_ = HostBuffer(capacity.writers * gather_bytes());
    for (int i = 0; i < capacity.slab_buffers; ++i) slabs_.emplace_back(slab_bytes(capacity));
  }

  float* begin(const Slab& slab) override {
    slabs_[slab.buffer].clear();
    return slabs_[slab.buffer].data<float>();
  }

  Views load(Windows windows) override {
    watch_ = {};
    Views raw{.windows = std::move(windows),
              .pixels = raw_.data(),
              .type = shape_.type,
              .view_bytes = view_bytes(capacity_),
              .row_step = shape_.columns};
    parallel_lanes(raw.windows.views.size(), capacity_.readers, [&](Index i, int /*lane*/) {
      const Index view = raw.windows.views.begin + i;
      traffic_.source.read(view, raw.windows.of(view), raw.start_of(view));
    });
    tally_.read_seconds += lap();
    return raw;
  }

  void mark_filtered() override { tally_.filter_seconds += lap(); }
  void mark_summed() override { tally_.backproject_seconds += lap(); }
  void end(const Slab& /*slab*/) override {}
  void wait(const Slab& /*slab*/) override {}

  void write(const Slab& slab) override {
    const Stopwatch watch;
    const Box box = traffic_.grid.box_of(slab.slices);
    if (traffic_.sink.needs_range()) traffic_.sink.set_range(range_of(slabs_[slab.buffer].data<float>(), box.count()));
    const Tiling pieces(box, traffic_.sink.piece());
    parallel_lanes(pieces.count(), capacity_.writers, [&](Index i, int lane) {
      const Box piece = pieces[i];
      const auto band = [&](Index z) { return slabs_[slab.buffer].data<float>() + box.offset(0, piece.y.begin, z); };
      if (piece.z.size() == 1) return traffic_.sink.write(piece, band(piece.z.begin));
      float* dense = gathered_.data<float>() + lane * gather_bytes() / kFloatBytes;
      for (Index z = piece.z.begin; z < piece.z.end; ++z) {
        std::copy_n(band(z), piece.x.size() * piece.y.size(), dense + piece.offset(0, piece.y.begin, z));
      }
      traffic_.sink.write(piece, dense);
    });
    tally_.write_seconds += watch.seconds();
  }

  void report(Tally& tally) override { tally += tally_; }

 private:
  Index view_bytes(const Capacity& capacity) const { return capacity.rows * shape_.row_bytes(); }
  Index slab_bytes(const Capacity& capacity) const {
    return capacity.slices * traffic_.grid.slice_voxels() * kFloatBytes;
  }
  /// A piece of one slice lies dense in the slab. A deeper one must be gathered.
  Index gather_bytes() const { return traffic_.sink.piece().z > 1 ? traffic_.piece_bytes() : 0; }
  double lap() { return std::exchange(watch_, {}).seconds(); }

  Traffic traffic_;
  StackShape shape_;
  Capacity capacity_;
  HostBuffer raw_;
  HostBuffer gathered_;
  std::vector<HostBuffer> slabs_;
  std::vector<HostBuffer> held_;
  Stopwatch watch_;
  Tally tally_;
};

}  // namespace

std::unique_ptr<Worker> make_worker(const Traffic& traffic) { return std::make_unique<CpuWorker>(traffic); }

}  // namespace tomonest::cpu
