#include <algorithm>

#include "reconstruction/core/host_buffer.hpp"
#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/cpu/back_end.hpp"

namespace tomonest::cpu {
namespace {

/// One core's time to copy a byte from or to the page cache.
constexpr double kByteSeconds = 0.5e-9;
/// Starting and joining a batch's threads.
constexpr double kBatchSeconds = 2e-4;

class CpuLoader : public SourceLoader {
 public:
  using SourceLoader::SourceLoader;

  Memory memory(const Capacity& capacity) const override {
    return {.host = capacity.views * view_bytes(capacity) + capacity.readers * source_->scratch_bytes()};
  }

  double seconds(const Capacity& capacity) const override {
    const Index bytes = ceil_div(capacity.views, capacity.readers) * view_bytes(capacity);
    return kBatchSeconds + kByteSeconds * static_cast<double>(bytes);
  }
  void allocate(const Capacity& capacity, DeviceStream /*stream*/) override {
    capacity_ = capacity;
    raw_ = HostBuffer(capacity.views * view_bytes(capacity));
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
      source_->read(view, raw.windows.of(view), raw.start_of(view));
    });
    tally_.read_seconds += lap();
    return raw;
  }

  void mark_prepared() override { tally_.filter_seconds += lap(); }
  void mark_used() override { tally_.backproject_seconds += lap(); }
  void report(Tally& tally) override { tally += std::exchange(tally_, {}); }

 private:
  Index view_bytes(const Capacity& capacity) const { return capacity.rows * shape_.row_bytes(); }
  double lap() { return std::exchange(watch_, {}).seconds(); }

  Capacity capacity_;
  HostBuffer raw_;
  Stopwatch watch_;
  Tally tally_;
};

class CpuWriter : public SinkWriter {
 public:
  using SinkWriter::SinkWriter;

  Memory memory(const Capacity& capacity) const override {
    return {.host = capacity.slab_buffers * slab_bytes(capacity) +
                    capacity.writers * (gather_bytes() + sink_->scratch_bytes())};
  }

  double seconds(const Capacity& capacity) const override {
    return kByteSeconds * static_cast<double>(slab_bytes(capacity)) / capacity.writers;
  }

  void allocate(const Capacity& capacity, DeviceStream /*stream*/) override {
    lanes_ = capacity.writers;
    gathered_ = HostBuffer(lanes_ * gather_bytes());
    for (int i = 0; i < capacity.slab_buffers; ++i) slabs_.emplace_back(slab_bytes(capacity));
  }

  float* begin(const Slab& slab) override {
    slabs_[slab.buffer].clear();
    return slabs_[slab.buffer].data<float>();
  }

  void write(const Slab& slab) override {
    const Stopwatch watch;
    const Box box = grid_.box_of(slab.slices);
    if (sink_->needs_range()) sink_->set_range(range_of(slabs_[slab.buffer].data<float>(), box.count()));
    const Tiling pieces(box, sink_->piece());
    parallel_lanes(pieces.count(), lanes_, [&](Index i, int lane) {
      const Box piece = pieces[i];
      const auto band = [&](Index z) { return slabs_[slab.buffer].data<float>() + box.offset(0, piece.y.begin, z); };
      if (piece.z.size() == 1) return sink_->write(piece, band(piece.z.begin));
      float* dense = gathered_.data<float>() + lane * gather_bytes() / kFloatBytes;
      for (Index z = piece.z.begin; z < piece.z.end; ++z) {
        std::copy_n(band(z), piece.x.size() * piece.y.size(), dense + piece.offset(0, piece.y.begin, z));
      }
      sink_->write(piece, dense);
    });
    write_seconds_ += watch.seconds();
  }

 private:
  Index slab_bytes(const Capacity& capacity) const { return capacity.slices * grid_.slice_voxels() * kFloatBytes; }
  /// A piece of one slice lies dense in the slab. A deeper one must be gathered.
  Index gather_bytes() const { return sink_->piece().z > 1 ? piece_bytes() : 0; }

  int lanes_ = 1;
  HostBuffer gathered_;
  std::vector<HostBuffer> slabs_;
};

}  // namespace

std::unique_ptr<SourceLoader> make_loader(const ProjectionSource& source) {
  return std::make_unique<CpuLoader>(source);
}

std::unique_ptr<SinkWriter> make_writer(VolumeSink& sink, const Grid& grid) {
  return std::make_unique<CpuWriter>(sink, grid);
}

}  // namespace tomonest::cpu
