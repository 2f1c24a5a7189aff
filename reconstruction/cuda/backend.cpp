#include <array>
#include <nvtx3/nvtx3.hpp>

#include "reconstruction/cuda/backprojector.hpp"
#include "reconstruction/cuda/filter.hpp"
#include "reconstruction/cuda/gpu.hpp"
#include "reconstruction/parallel.hpp"

namespace tomonest {
namespace cuda {
namespace {

/// Pinned memory with one slot for each thread, and an event for the slot's last copy.
struct Ring {
  Ring(int lanes, Index slot_bytes) : slot_bytes(slot_bytes), memory(pinned_array<std::byte>(lanes * slot_bytes)) {
    for (int lane = 0; lane < lanes; ++lane) copied.push_back(make_event());
  }
  std::byte* slot(int lane) const { return memory.get() + lane * slot_bytes; }

  Index slot_bytes;
  PinnedArray<std::byte> memory;
  std::vector<Event> copied;
};

/// The host fills one of two stages while the device works on the other.
struct Stage {
  DeviceArray<std::byte> raw;
  Event started = make_event();
  Event filtered = make_event();
  Event summed = make_event();
  bool in_flight = false;
};

struct SlabBuffer {
  DeviceArray<float> voxels;
  PinnedArray<Counters> counters = pinned_array<Counters>(1);
  Event done = make_event();
};

/// Three streams: uploads, kernels, and downloads of the slab before.
class GpuBackend : public Backend {
 public:
  GpuBackend(const Workload& work, int gpu)
      : work_(work),
        gpu_(gpu),
        scope_(gpu),
        reading_(work.plan.readers, work.plan.raw_view_bytes),
        writing_(work.plan.writers, work.plan.piece_bytes),
        slabs_(work.plan.slab_buffers),
        filtered_(device_array<float>(work.plan.batch * work.plan.window_rows * work.problem.projector.columns)),
        filter_(work.problem, work.plan.batch, kernels_.get()),
        backprojector_(work.problem.projector, work.problem.packing,
                       {work.plan.target.sampling, work.problem.settings.launch, work.plan.batch, work.plan.window_rows,
                        work.plan.target.workers_per_gpu()},
                       kernels_.get()) {
    for (Stage& stage : stages_) stage.raw = device_array<std::byte>(work.plan.batch * work.plan.raw_view_bytes);
    if (work.sink.on_device() != nullptr) return;
    for (SlabBuffer& slab : slabs_)
      slab.voxels = device_array<float>(work.plan.depth * work.problem.grid().slice_voxels());
  }

  GpuBackend(const GpuBackend&) = delete;
  GpuBackend& operator=(const GpuBackend&) = delete;

  /// After a failure, queued work may still use the buffers.
  ~GpuBackend() override {
    for (const Stream* stream : {&uploads_, &kernels_, &downloads_}) cudaStreamSynchronize(stream->get());
  }

  void begin(const Slab& slab) override {
    clear_async(voxels_of(slab), work_.box_of(slab).count() * kFloatBytes, kernels_.get());
  }

  void add(const Slab& slab, Range views) override {
    const nvtx3::scoped_range range("batch");
    Stage& stage = stages_[batches_++ % 2];
    settle(stage);
    const RawViews raw = fetch(slab, views, stage);
    record(stage.started, kernels_.get());
    filter_.apply(raw, slab, views, filtered_.get());
    record(stage.filtered, kernels_.get());
    backprojector_.add(filtered_.get(), slab.footprint.rows * work_.problem.projector.columns, views, slab.footprint,
                       slab.slices, voxels_of(slab));
    record(stage.summed, kernels_.get());
    stage.in_flight = true;
  }

  void end(const Slab& slab) override {
    backprojector_.copy_counters(slabs_[slab.buffer].counters.get());
    record(slabs_[slab.buffer].done, kernels_.get());
  }

  void drain(const Slab& slab) override {
    const DeviceScope scope(gpu_);
    const SlabBuffer& buffer = slabs_[slab.buffer];
    wait(buffer.done);
    backprojector_.verify(*buffer.counters);
    tally_.child_grids = static_cast<Index>(buffer.counters->children);
    if (work_.sink.on_device() != nullptr) return;

    const nvtx3::scoped_range range("write slab");
    const Stopwatch watch;
    const Box box = work_.box_of(slab);
    const Tiling pieces(box, work_.sink.piece());
    parallel_lanes(pieces.count(), work_.plan.writers, [&](Index i, int lane) {
      const DeviceScope lane_scope(gpu_);
      const Box piece = pieces[i];
      auto* slot = static_cast<float*>(static_cast<void*>(writing_.slot(lane)));
      for (Index z = piece.z.begin; z < piece.z.end; ++z) {
        copy_async(slot + piece.offset(0, piece.y.begin, z), buffer.voxels.get() + box.offset(0, piece.y.begin, z),
                   piece.x.size() * piece.y.size() * kFloatBytes, downloads_.get());
      }
      record(writing_.copied[lane], downloads_.get());
      wait(writing_.copied[lane]);
      work_.sink.write(piece, slot);
    });
    tally_.write_seconds += watch.seconds();
  }

  Tally tally() override {
    for (Stage& stage : stages_) settle(stage);
    tally_.repaired_pixels = filter_.repaired_pixels();
    return tally_;
  }

 private:
  float* voxels_of(const Slab& slab) const {
    float* whole = work_.sink.on_device();
    return whole != nullptr ? whole + slab.slices.begin * work_.problem.grid().slice_voxels()
                            : slabs_[slab.buffer].voxels.get();
  }

  /// Waits for the stage's last batch, and books its times.
  void settle(Stage& stage) {
    if (!stage.in_flight) return;
    wait(stage.summed);
    tally_.filter_seconds += seconds_between(stage.started, stage.filtered);
    tally_.backproject_seconds += seconds_between(stage.filtered, stage.summed);
    stage.in_flight = false;
  }

  /// Brings the batch's raw rows to the device, and makes the kernels' stream wait for them.
  RawViews fetch(const Slab& slab, Range views, const Stage& stage) {
    const StackShape shape = work_.source.shape();
    if (const void* stack = work_.source.on_device()) {
      const Index view_bytes = shape.rows * shape.row_bytes();
      return {static_cast<const std::byte*>(stack) + views.begin * view_bytes, view_bytes, shape.type, true};
    }
    const Stopwatch watch;
    parallel_lanes(views.size(), work_.plan.readers, [&](Index i, int lane) {
      const DeviceScope scope(gpu_);
      const Range rows = work_.problem.calibration.layout.raw_rows(slab.footprint.window(views.begin + i));
      wait(reading_.copied[lane]);
      work_.source.read(views.begin + i, rows, reading_.slot(lane));
      copy_async(stage.raw.get() + i * reading_.slot_bytes, reading_.slot(lane), rows.size() * shape.row_bytes(),
                 uploads_.get());
      record(reading_.copied[lane], uploads_.get());
    });
    record(uploaded_, uploads_.get());
    check(cudaStreamWaitEvent(kernels_.get(), uploaded_.get()), "ordering streams");
    tally_.read_seconds += watch.seconds();
    return {stage.raw.get(), reading_.slot_bytes, shape.type, false};
  }

  const Workload& work_;
  int gpu_;
  DeviceScope scope_;
  Stream uploads_ = make_stream();
  Stream kernels_ = make_stream();
  Stream downloads_ = make_stream();
  Event uploaded_ = make_event();
  Ring reading_;
  Ring writing_;
  std::array<Stage, 2> stages_;
  std::vector<SlabBuffer> slabs_;
  DeviceArray<float> filtered_;
  ViewFilter filter_;
  Backprojector backprojector_;
  Index batches_ = 0;
  Tally tally_;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<Backend> make_gpu_backend(const Workload& work, int gpu) {
  return std::make_unique<cuda::GpuBackend>(work, gpu);
}

}  // namespace tomonest
