#include <algorithm>
#include <numeric>
#include <nvtx3/nvtx3.hpp>
#include <optional>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/cuda/encode.hpp"
#include "reconstruction/device/cuda/handles.hpp"
#include "reconstruction/device/cuda/loader.hpp"
#include "reconstruction/projectors/cuda/parts.hpp"

namespace tomonest::cuda {
namespace {

// Measured with 16 threads on files in the page cache.
/// To read a byte and to upload it.
constexpr double kByteSeconds = 4e-11;
/// To open a view and to queue its copy.
constexpr double kViewSeconds = 1e-5;
/// Starting a batch's threads and launching its kernels.
constexpr double kBatchSeconds = 2e-4;
/// From the GPU to the page cache.
constexpr double kVoxelSeconds = 2e-10;

/// The marks of a batch in the kernels' stream. The loader fills the next meanwhile.
struct Upload {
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
  Stream downloads = make_urgent_stream();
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
    Memory memory{.host = capacity.writers * piece_bytes() + traffic_.scratch_bytes(capacity.readers, capacity.writers),
                  .gpu = capacity.slab_buffers * slab_voxels(capacity) * kFloatBytes};
    if (stack_ == nullptr) memory += Loader::memory(shape_, capacity);
    return memory;
  }
  Memory memory_to_hold(Index bytes) const override { return {.gpu = bytes}; }

  double seconds(const Capacity& capacity) const override {
    // With few views or few readers, some threads stay idle.
    const auto busy = static_cast<double>(std::min<Index>(capacity.views, capacity.readers));
    const double copying = kByteSeconds *
                           static_cast<double>(stack_ != nullptr ? 0 : capacity.rows * shape_.row_bytes()) * threads_ /
                           busy;
    return kBatchSeconds + static_cast<double>(capacity.views) * (kViewSeconds + copying);
  }
  bool loads_ahead() const override { return true; }
  double write_seconds(const Capacity& capacity) const override {
    return kVoxelSeconds * static_cast<double>(slab_voxels(capacity));
  }

  DeviceStream open() override { return streams_.emplace(gpu_).kernels.get(); }
  std::byte* hold(Index bytes) override { return held_.emplace_back(device_array<std::byte>(bytes)).get(); }

  void allocate(const Capacity& capacity, DeviceStream /*stream*/) override {
    if (stack_ == nullptr) loader_.emplace(traffic_.source, capacity, gpu_);
    writing_.emplace(capacity.writers, piece_bytes());
    uploads_.resize(capacity.resident_rows.empty() ? Loader::kBuffers : kQueuedBatches);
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
    if (traffic_.sink.needs_range()) {
      const DeviceScope scope(gpu_);
      traffic_.sink.set_range(range_on_gpu(voxels, box.count(), streams_->downloads.get()));
    }
    parallel_lanes(pieces.count(), writing_->lanes(), [&](Index i, int lane) {
      const Box piece = pieces[i];
      const Bands bands{.first = voxels + box.offset(0, piece.y.begin, piece.z.begin),
                        .length = piece.x.size() * piece.y.size(),
                        .pitch = traffic_.grid.slice_voxels(),
                        .bands = piece.z.size()};
      write_piece(piece, bands, lane);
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
  /// A sink that lies on the GPU needs no buffer. A slot starts with the counts of clipped voxels.
  Index piece_bytes() const {
    return volume_ != nullptr ? 0 : kSlotAlignment + round_up(traffic_.piece_bytes(), kSlotAlignment);
  }
  Index slab_voxels(const Capacity& capacity) const {
    return volume_ != nullptr ? 0 : capacity.slices * traffic_.grid.slice_voxels();
  }

  Upload& upload() { return uploads_[batches_ % std::ssize(uploads_)]; }

  /// Waits for the last batch that used `upload`.
  void book_times(Upload& upload) {
    if (!upload.in_flight) return;
    cuda::wait(upload.summed);
    tally_.filter_seconds += seconds_between(upload.started, upload.filtered);
    tally_.backproject_seconds += seconds_between(upload.filtered, upload.summed);
    upload.in_flight = false;
  }

  void write_piece(const Box& piece, const Bands& bands, int lane) {
    const DeviceScope scope(gpu_);
    cudaStream_t stream = streams_->downloads.get();
    auto* clipped = reinterpret_cast<int*>(writing_->slot(lane));
    auto* slot = reinterpret_cast<float*>(writing_->slot(lane) + kSlotAlignment);
    const std::optional<Encoding> encoding = traffic_.sink.encoding();
    const bool encodes = encoding && bytes_of(encoding->type) <= kFloatBytes;
    if (encodes) {
      encode(bands, *encoding, slot, clipped, stream);
    } else {
      for (Index z = 0; z < bands.bands; ++z)
        copy_async(slot + z * bands.length, bands.first + z * bands.pitch, bands.length * kFloatBytes, stream);
    }
    record(writing_->copied(lane), stream);
    poll(writing_->copied(lane));
    if (!encodes) return traffic_.sink.write(piece, slot);
    traffic_.sink.write_encoded(piece, slot, std::accumulate(clipped, clipped + kEncoders, Index{0}));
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
    Views raw =
        loader_->load(std::move(windows), static_cast<int>(batches_ % Loader::kBuffers), streams_->uploads.get());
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
  std::optional<Loader> loader_;
  std::optional<Ring> writing_;
  std::vector<Upload> uploads_;
  std::vector<SlabBuffer> slabs_;
  std::vector<DeviceArray<std::byte>> held_;
  Index batches_ = 0;
  Tally tally_;
};

}  // namespace

std::unique_ptr<Worker> make_worker(const Traffic& traffic, const DeviceInfo& device) {
  return std::make_unique<GpuWorker>(traffic, device.gpu);
}

}  // namespace tomonest::cuda
