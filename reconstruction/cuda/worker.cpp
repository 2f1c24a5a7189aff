#include <algorithm>
#include <nvtx3/nvtx3.hpp>
#include <optional>

#include "reconstruction/cuda/handles.hpp"
#include "reconstruction/cuda/parts.hpp"
#include "reconstruction/parallel.hpp"

namespace tomonest::cuda {
namespace {

// Measured with 16 threads on files in the page cache.
/// To read a byte and to upload it.
constexpr double kByteSeconds = 6e-11;
/// To open a view and to queue its copy.
constexpr double kViewSeconds = 2.5e-5;
/// Starting a batch's threads and launching its kernels.
constexpr double kBatchSeconds = 2e-4;
/// From the GPU to the page cache.
constexpr double kVoxelSeconds = 2e-10;
/// As cudaMalloc aligns, so that each slot of a buffer can be copied at full speed.
constexpr Index kSlotAlignment = 256;

/// Pinned memory with one slot for each thread, and an event for the slot's last copy.
struct Ring {
  Ring(int lanes, Index slot_bytes) : slot_bytes(slot_bytes), memory(pinned_array<std::byte>(lanes * slot_bytes)) {
    for (int lane = 0; lane < lanes; ++lane) copied.push_back(make_event());
  }
  int lanes() const { return static_cast<int>(copied.size()); }
  std::byte* slot(int lane) const { return memory.get() + lane * slot_bytes; }

  Index slot_bytes;
  PinnedArray<std::byte> memory;
  std::vector<Event> copied;
};

/// The host fills one of two uploads while the device works on the other.
struct Upload {
  DeviceArray<std::byte> raw;
  Event started = make_event();
  Event filtered = make_event();
  Event summed = make_event();
  bool in_flight = false;
};

struct SlabBuffer {
  DeviceArray<float> voxels;
  Event done = make_event();
};

/// One stream uploads, one runs the kernels, and one downloads the slab before.
struct Streams {
  explicit Streams(int gpu) : scope(gpu) {}

  DeviceScope scope;
  Stream uploads = make_stream();
  Stream kernels = make_stream();
  Stream downloads = make_stream();
  Event uploaded = make_event();
};

class GpuWorker : public Worker {
 public:
  GpuWorker(const Traffic& traffic, int gpu)
      : traffic_(traffic),
        gpu_(gpu),
        shape_(traffic.source.shape()),
        stack_(static_cast<const std::byte*>(traffic.source.on_device())),
        volume_(traffic.sink.on_device()) {}

  Memory memory(const Capacity& capacity) const override {
    return {.host = capacity.readers * view_bytes(capacity) + capacity.writers * piece_bytes() +
                    traffic_.scratch_bytes(capacity.readers, capacity.writers),
            .gpu = kUploads * capacity.views * view_bytes(capacity) +
                   capacity.slab_buffers * slab_voxels(capacity) * kFloatBytes};
  }
  Memory memory_to_hold(Index bytes) const override { return {.gpu = bytes}; }

  double seconds(const Capacity& capacity) const override {
    // With few views or few readers, some threads stay idle.
    const auto busy = static_cast<double>(std::min<Index>(capacity.views, capacity.readers));
    const double copying = kByteSeconds * static_cast<double>(view_bytes(capacity)) * threads_ / busy;
    return kBatchSeconds + static_cast<double>(capacity.views) * (kViewSeconds + copying);
  }
  bool loads_ahead() const override { return true; }
  double write_seconds(const Capacity& capacity) const override {
    return kVoxelSeconds * static_cast<double>(slab_voxels(capacity));
  }

  DeviceStream open() override { return streams_.emplace(gpu_).kernels.get(); }
  std::byte* hold(Index bytes) override { return held_.emplace_back(device_array<std::byte>(bytes)).get(); }

  void allocate(const Capacity& capacity, DeviceStream /*stream*/) override {
    reading_.emplace(capacity.readers, view_bytes(capacity));
    writing_.emplace(capacity.writers, piece_bytes());
    for (Index i = 0; i < kUploads; ++i) {
      uploads_.push_back({.raw = device_array<std::byte>(capacity.views * view_bytes(capacity))});
    }
    for (int i = 0; i < capacity.slab_buffers; ++i)
      slabs_.push_back({.voxels = device_array<float>(slab_voxels(capacity))});
  }

  float* begin(const Slab& slab) override {
    const Index slice = traffic_.grid.slice_voxels();
    float* voxels = volume_ != nullptr ? volume_ + slab.slices.begin * slice : slabs_[slab.buffer].voxels.get();
    clear_async(voxels, slab.slices.size() * slice * kFloatBytes, streams_->kernels.get());
    return voxels;
  }

  Views load(Windows windows) override {
    ++batches_;
    book_times(upload());
    Views raw = stack_ != nullptr ? whole_views(windows.views) : read_and_upload(std::move(windows));
    record(upload().started, streams_->kernels.get());
    return raw;
  }

  void mark_filtered() override { record(upload().filtered, streams_->kernels.get()); }
  void mark_summed() override {
    record(upload().summed, streams_->kernels.get());
    upload().in_flight = true;
  }

  void end(const Slab& slab) override { record(slabs_[slab.buffer].done, streams_->kernels.get()); }

  void wait(const Slab& slab) override {
    const DeviceScope scope(gpu_);
    cuda::wait(slabs_[slab.buffer].done);
  }

  void write(const Slab& slab) override {
    if (volume_ != nullptr) return;
    const nvtx3::scoped_range range("write slab");
    const Stopwatch watch;
    const Box box = traffic_.grid.box_of(slab.slices);
    const Tiling pieces(box, traffic_.sink.piece());
    const float* voxels = slabs_[slab.buffer].voxels.get();
    parallel_lanes(pieces.count(), writing_->lanes(), [&](Index i, int lane) {
      const DeviceScope scope(gpu_);
      const Box piece = pieces[i];
      auto* slot = reinterpret_cast<float*>(writing_->slot(lane));
      for (Index z = piece.z.begin; z < piece.z.end; ++z) {
        copy_async(slot + piece.offset(0, piece.y.begin, z), voxels + box.offset(0, piece.y.begin, z),
                   piece.x.size() * piece.y.size() * kFloatBytes, streams_->downloads.get());
      }
      record(writing_->copied[lane], streams_->downloads.get());
      cuda::wait(writing_->copied[lane]);
      traffic_.sink.write(piece, slot);
    });
    tally_.write_seconds += watch.seconds();
  }

  void report(Tally& tally) override {
    for (Upload& each : uploads_) book_times(each);
    tally += tally_;
  }

  void settle() noexcept override {
    if (!streams_) return;
    for (const Stream* stream : {&streams_->uploads, &streams_->kernels, &streams_->downloads}) {
      cudaStreamSynchronize(stream->get());
    }
  }

 private:
  static constexpr Index kUploads = 2;

  // A source or a sink that lies on the GPU needs no buffer.
  Index view_bytes(const Capacity& capacity) const {
    return stack_ != nullptr ? 0 : round_up(capacity.rows * shape_.row_bytes(), kSlotAlignment);
  }
  Index piece_bytes() const { return volume_ != nullptr ? 0 : round_up(traffic_.piece_bytes(), kSlotAlignment); }
  Index slab_voxels(const Capacity& capacity) const {
    return volume_ != nullptr ? 0 : capacity.slices * traffic_.grid.slice_voxels();
  }

  Upload& upload() { return uploads_[batches_ % kUploads]; }

  /// Waits for the last batch that used `upload`.
  void book_times(Upload& upload) {
    if (!upload.in_flight) return;
    cuda::wait(upload.summed);
    tally_.filter_seconds += seconds_between(upload.started, upload.filtered);
    tally_.backproject_seconds += seconds_between(upload.filtered, upload.summed);
    upload.in_flight = false;
  }

  Views whole_views(Range views) const {
    const Index bytes = shape_.rows * shape_.row_bytes();
    return {.windows = {.views = views, .rows = std::vector(views.size(), Range{0, shape_.rows})},
            .pixels = const_cast<std::byte*>(stack_) + views.begin * bytes,  // a stage only reads its input
            .type = shape_.type,
            .view_bytes = bytes,
            .row_step = shape_.columns};
  }

  /// The kernels' stream is made to wait for the copies.
  Views read_and_upload(Windows windows) {
    const nvtx3::scoped_range range("load batch");
    const Stopwatch watch;
    Views raw{.windows = std::move(windows),
              .pixels = upload().raw.get(),
              .type = shape_.type,
              .view_bytes = reading_->slot_bytes,
              .row_step = shape_.columns};
    parallel_lanes(raw.windows.views.size(), reading_->lanes(), [&](Index i, int lane) {
      const DeviceScope scope(gpu_);
      const Index view = raw.windows.views.begin + i;
      const Range rows = raw.windows.of(view);
      cuda::wait(reading_->copied[lane]);
      traffic_.source.read(view, rows, reading_->slot(lane));
      copy_async(raw.start_of(view), reading_->slot(lane), rows.size() * shape_.row_bytes(), streams_->uploads.get());
      record(reading_->copied[lane], streams_->uploads.get());
    });
    record(streams_->uploaded, streams_->uploads.get());
    check(cudaStreamWaitEvent(streams_->kernels.get(), streams_->uploaded.get()), "ordering streams");
    tally_.read_seconds += watch.seconds();
    return raw;
  }

  Traffic traffic_;
  int gpu_;
  int threads_ = thread_count();
  StackShape shape_;
  /// Null unless the source, or the sink, lies on the GPU.
  const std::byte* stack_;
  float* volume_;
  std::optional<Streams> streams_;
  std::optional<Ring> reading_;
  std::optional<Ring> writing_;
  std::vector<Upload> uploads_;
  std::vector<SlabBuffer> slabs_;
  std::vector<DeviceArray<std::byte>> held_;
  Index batches_ = 0;
  Tally tally_;
};

}  // namespace

std::unique_ptr<Worker> make_worker(const Traffic& traffic, const GpuShare& share) {
  return std::make_unique<GpuWorker>(traffic, share.gpu);
}

}  // namespace tomonest::cuda
