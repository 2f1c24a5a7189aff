#include <atomic>
#include <numeric>
#include <nvtx3/nvtx3.hpp>
#include <optional>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/cuda/back_end.hpp"
#include "reconstruction/device/cuda/encode.hpp"
#include "reconstruction/device/cuda/ring.hpp"

namespace tomonest::cuda {
namespace {

/// From the GPU to the page cache, with 16 threads.
constexpr double kVoxelSeconds = 2e-10;

/// A volume up to this size is done before a sleeping thread could be woken.
constexpr Index kFewVoxels = kMiB;

struct SlabBuffer {
  DeviceArray<float> voxels;
  Event done = make_event();
};

/// It downloads in a stream of its own, while the kernels sum the next slab.
class GpuWriter : public SinkWriter {
 public:
  GpuWriter(VolumeSink& sink, const Grid& grid, int gpu)
      : SinkWriter(sink, grid), gpu_(gpu), in_place_(sink.on_device() != nullptr) {}
  ~GpuWriter() override {
    if (downloads_) cudaStreamSynchronize(downloads_.get());
  }

  Memory memory(const Capacity& capacity) const override {
    return {.host = capacity.writers * (lane_bytes() + sink_->scratch_bytes()),
            .gpu = capacity.slab_buffers * slab_voxels(capacity) * kFloatBytes};
  }

  double seconds(const Capacity& capacity) const override {
    return kVoxelSeconds * static_cast<double>(slab_voxels(capacity));
  }

  void allocate(const Capacity& capacity, DeviceStream stream) override {
    kernels_ = stream;
    downloads_ = make_stream(/*urgent=*/true);
    const Index pieces = Tiling(grid_.box(), sink_->piece()).count();
    lanes_ = static_cast<int>(std::min<Index>(capacity.writers, pieces));
    for (int i = 0; i < capacity.slab_buffers; ++i)
      slabs_.push_back({.voxels = device_array<float>(slab_voxels(capacity))});
  }

  float* begin(const Slab& slab) override {
    const Index slice = grid_.slice_voxels();
    float* voxels = in_place_ ? sink_->on_device() + slab.slices.begin * slice : slabs_[slab.buffer].voxels.get();
    clear_async(voxels, slab.slices.size() * slice * kFloatBytes, kernels_);
    return voxels;
  }

  void end(const Slab& slab) override {
    record(slabs_[slab.buffer].done, kernels_);
    // Pinning is slow, and the GPU has work meanwhile.
    if (!writing_) writing_.emplace(lanes_, lane_bytes());
  }

  void wait(const Slab& slab) override {
    const Event& done = slabs_[slab.buffer].done;
    if (grid_.voxels() <= kFewVoxels) return poll(done);
    if (sink_->can_prepare() && !has_happened(done)) {
      const Tiling pieces(grid_.box_of(slab.slices), sink_->piece());
      std::atomic<bool> is_done = false;
      parallel_lanes(pieces.count(), lanes_, [&](Index i, int /*lane*/) {
        if (is_done) return;
        const DeviceScope scope(gpu_);
        if (has_happened(done)) is_done = true;
        if (!is_done) sink_->prepare(pieces[i]);
      });
    }
    cuda::wait(done);
  }

  void write(const Slab& slab) override {
    if (in_place_) return;
    const nvtx3::scoped_range range("write slab");
    const Stopwatch watch;
    const Box box = grid_.box_of(slab.slices);
    const Tiling pieces(box, sink_->piece());
    const float* voxels = slabs_[slab.buffer].voxels.get();
    if (sink_->needs_range()) sink_->set_range(range_on_gpu(voxels, box.count(), downloads_.get()));
    parallel_lanes(pieces.count(), lanes_, [&](Index i, int lane) {
      const Box piece = pieces[i];
      const Bands bands{.first = voxels + box.offset(0, piece.y.begin, piece.z.begin),
                        .length = piece.x.size() * piece.y.size(),
                        .pitch = grid_.slice_voxels(),
                        .bands = piece.z.size()};
      write_piece(piece, bands, lane);
    });
    write_seconds_ += watch.seconds();
  }

 private:
  /// A slot starts with the counts of clipped voxels.
  Index lane_bytes() const { return in_place_ ? 0 : kSlotAlignment + round_up(piece_bytes(), kSlotAlignment); }
  Index slab_voxels(const Capacity& capacity) const { return in_place_ ? 0 : capacity.slices * grid_.slice_voxels(); }

  void write_piece(const Box& piece, const Bands& bands, int lane) {
    const DeviceScope scope(gpu_);
    cudaStream_t stream = downloads_.get();
    auto* clipped = reinterpret_cast<int*>(writing_->slot(lane));
    auto* slot = reinterpret_cast<float*>(writing_->slot(lane) + kSlotAlignment);
    const std::optional<Encoding> encoding = sink_->encoding();
    const bool encodes = encoding && bytes_of(encoding->type) <= kFloatBytes;
    if (encodes) {
      encode(bands, *encoding, slot, clipped, stream);
    } else {
      const Index bytes = bands.length * kFloatBytes;
      copy_rows_async(slot, bytes, bands.first, bands.pitch * kFloatBytes, bytes, bands.bands, stream);
    }
    record(writing_->copied(lane), stream);
    poll(writing_->copied(lane));
    if (!encodes) return sink_->write(piece, slot);
    sink_->write_encoded(piece, slot, std::accumulate(clipped, clipped + kEncoders, Index{0}));
  }

  int gpu_;
  bool in_place_;
  cudaStream_t kernels_ = nullptr;
  Stream downloads_;
  int lanes_ = 0;
  std::optional<Ring> writing_;
  std::vector<SlabBuffer> slabs_;
};

}  // namespace

std::unique_ptr<SinkWriter> make_writer(VolumeSink& sink, const Grid& grid, int gpu) {
  return std::make_unique<GpuWriter>(sink, grid, gpu);
}

}  // namespace tomonest::cuda
