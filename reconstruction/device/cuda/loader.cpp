#include <algorithm>
#include <nvtx3/nvtx3.hpp>
#include <optional>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/cuda/back_end.hpp"
#include "reconstruction/device/cuda/ring.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace tomonest::cuda {
namespace {

// Measured with 16 threads on files in the page cache.
/// To read a byte and to upload it.
constexpr double kByteSeconds = 4e-11;
/// To open a view and to queue its copy.
constexpr double kViewSeconds = 1e-5;
/// Starting a batch's threads and launching its kernels.
constexpr double kBatchSeconds = 2e-4;

/// A thread reads views until it has this much, since each wait for its copies leaves it idle.
constexpr Index kSlotBytes = 2 * kMiB;

Index aligned_bytes(const StackShape& shape, Index rows) { return round_up(rows * shape.row_bytes(), kSlotAlignment); }

/// One thread copies so much from memory before others could have started.
bool is_small(const ProjectionSource& source, const Capacity& capacity) {
  return source.in_host_memory() && capacity.resident_rows.empty() &&
         capacity.views * aligned_bytes(source.shape(), capacity.rows) <= kMiB;
}

/// A small batch fills one slot. In any other, each thread still gets several turns. Pinning is slow, so the slots of a
/// thin scan hold at most a small share of it.
Index slot_bytes(const ProjectionSource& source, const Capacity& capacity) {
  const Index bytes = aligned_bytes(source.shape(), capacity.rows);
  if (is_small(source, capacity)) return capacity.views * bytes;
  const Index views = std::min(capacity.views / 4, source.shape().views / 32);
  return std::max(bytes, std::min(kSlotBytes, views / thread_count() * bytes));
}

int slots(const ProjectionSource& source, const Capacity& capacity) {
  return is_small(source, capacity) ? std::min(capacity.readers, 2) : capacity.readers;
}

#ifdef __x86_64__
/// A GPU fetches slowly from a core's own cache, so this moves what was just written to the shared one. A processor
/// that lacks the instruction passes over it.
[[gnu::target("cldemote")]] void demote(std::byte* written, Index bytes) {
  constexpr Index kCacheLine = 64;
  for (Index at = 0; at < bytes; at += kCacheLine) _cldemote(written + at);
}
#else
void demote(std::byte* /*written*/, Index /*bytes*/) {}
#endif

bool is_on_another_gpu(const void* memory, int gpu) {
  cudaPointerAttributes found{};
  return cudaPointerGetAttributes(&found, memory) == cudaSuccess && found.type == cudaMemoryTypeDevice &&
         found.device != gpu;
}

/// The marks of a batch in the kernels' stream. The loader fills the next meanwhile.
struct BatchMarks {
  Event started = make_event();
  Event prepared = make_event();
  Event used = make_event();
  bool in_flight = false;
};

/// Brings raw rows to a GPU, on many threads and in a stream of its own. It fills one of two buffers while the GPU
/// works on the other, or else one that keeps the capacity's `resident_rows` of all views.
class GpuLoader : public SourceLoader {
 public:
  GpuLoader(const ProjectionSource& source, int gpu)
      : SourceLoader(source),
        gpu_(gpu),
        in_place_(source.on_device() != nullptr && !is_on_another_gpu(source.on_device(), gpu)) {}
  ~GpuLoader() override {
    if (uploads_) cudaStreamSynchronize(uploads_.get());
  }

  bool loads_ahead() const override { return true; }

  Memory memory(const Capacity& capacity) const override {
    if (in_place_) return {};
    const Range resident = capacity.resident_rows;
    return {.host = slots(*source_, capacity) * (slot_bytes(*source_, capacity) + source_->scratch_bytes()),
            .gpu = resident.empty() ? kBuffers * capacity.views * aligned_bytes(shape_, capacity.rows)
                                    : shape_.views * aligned_bytes(shape_, resident.size())};
  }

  double seconds(const Capacity& capacity) const override {
    // With few views or few readers, some threads stay idle.
    const auto busy = static_cast<double>(std::min<Index>(capacity.views, capacity.readers));
    const double copying =
        kByteSeconds * static_cast<double>(in_place_ ? 0 : capacity.rows * shape_.row_bytes()) * threads_ / busy;
    return kBatchSeconds + static_cast<double>(capacity.views) * (kViewSeconds + copying);
  }
  void allocate(const Capacity& capacity, DeviceStream stream) override {
    kernels_ = stream;
    resident_rows_ = capacity.resident_rows;
    marks_.resize(resident_rows_.empty() ? kBuffers : kQueuedBatches);
    brief_ = capacity.views * capacity.rows * shape_.row_bytes() <= kMiB && capacity.slices <= kRun;
    if (in_place_) return;
    uploads_ = make_stream();
    uploaded_ = make_polled_event();
    small_ = is_small(*source_, capacity);
    ring_.emplace(slots(*source_, capacity), slot_bytes(*source_, capacity));
    view_bytes_ = aligned_bytes(shape_, resident_rows_.empty() ? capacity.rows : resident_rows_.size());
    if (resident_rows_.empty()) {
      for (DeviceArray<std::byte>& buffer : buffers_) buffer = device_array<std::byte>(capacity.views * view_bytes_);
    } else {
      buffers_[0] = device_array<std::byte>(shape_.views * view_bytes_);
    }
  }

  void read_from(const ProjectionSource& source) override {
    SourceLoader::read_from(source);
    present_.clear();
  }

  Views load(Windows windows) override {
    ++batches_;
    book_times(marks());
    Views raw = in_place_ ? whole_views(windows.views) : read_and_upload(std::move(windows));
    record(marks().started, kernels_);
    return raw;
  }

  void mark_prepared() override { record(marks().prepared, kernels_); }

  void mark_used() override {
    record(marks().used, kernels_);
    marks().in_flight = true;
  }

  void report(Tally& tally) override {
    for (BatchMarks& each : marks_) book_times(each);
    tally += std::exchange(tally_, {});
  }

 private:
  static constexpr int kBuffers = 2;

  BatchMarks& marks() { return marks_[batches_ % std::ssize(marks_)]; }

  /// Waits for the last batch that had these marks.
  void book_times(BatchMarks& marks) {
    if (!marks.in_flight) return;
    brief_ ? poll(marks.used) : wait(marks.used);
    tally_.filter_seconds += seconds_between(marks.started, marks.prepared);
    tally_.backproject_seconds += seconds_between(marks.prepared, marks.used);
    marks.in_flight = false;
  }

  Views whole_views(Range views) const {
    const Index bytes = shape_.rows * shape_.row_bytes();
    auto* stack = static_cast<std::byte*>(const_cast<void*>(source_->on_device()));  // a stage only reads its input
    return {.windows = {.views = views, .rows = std::vector(views.size(), Range{0, shape_.rows})},
            .pixels = stack + views.begin * bytes,
            .type = shape_.type,
            .view_bytes = bytes,
            .row_step = shape_.columns};
  }

  /// The kernels' stream is made to wait for the copies.
  Views read_and_upload(Windows windows) {
    const nvtx3::scoped_range range("load batch");
    const Stopwatch watch;
    Views raw{.windows = windows,
              .pixels = buffers_.at(batches_ % kBuffers).get(),
              .type = shape_.type,
              .view_bytes = view_bytes_,
              .row_step = shape_.columns};
    if (!resident_rows_.empty()) {
      raw.windows.rows.assign(windows.views.size(), resident_rows_);
      raw.pixels = buffers_[0].get() + windows.views.begin * view_bytes_;
      leave_out_resident(windows);
    }
    if (small_) {
      upload_at_once(raw, uploads_.get());
    } else {
      upload(windows, raw, uploads_.get());
    }
    record(uploaded_, uploads_.get());
    check(cudaStreamWaitEvent(kernels_, uploaded_.get()), "ordering streams");
    tally_.read_seconds += watch.seconds();
    return raw;
  }

  /// Replaces each of `windows` by its rows that are not resident yet.
  void leave_out_resident(Windows& windows) {
    present_.resize(shape_.views);
    for (Index view = windows.views.begin; view < windows.views.end; ++view) {
      Range& wanted = windows.rows[view - windows.views.begin];
      Range& present = present_[view];
      const Range window = wanted;
      // From slab to slab a window moves up the detector, or down it.
      if (present.contains(window.begin)) {
        wanted.begin = std::min(present.end, window.end);
      } else if (present.contains(window.end - 1)) {
        wanted.end = present.begin;
      }
      present = window;
    }
  }

  void upload_at_once(const Views& to, cudaStream_t stream) {
    const auto lane = static_cast<int>(batches_ % ring_->lanes());
    const Range views = to.windows.views;
    poll(ring_->copied(lane));
    for (Index view = views.begin; view < views.end; ++view) {
      const Range rows = to.windows.of(view);
      if (!rows.empty()) source_->read(view, rows, ring_->slot(lane) + (view - views.begin) * view_bytes_);
    }
    copy_async(to.pixels, ring_->slot(lane), views.size() * view_bytes_, stream);
    record(ring_->copied(lane), stream);
  }

  void upload(const Windows& wanted, const Views& to, cudaStream_t stream) {
    const Index pitch = aligned_bytes(shape_, std::max<Index>(wanted.most_rows(), 1));
    const Index at_once = std::clamp<Index>(wanted.views.size() / ring_->lanes(), 1, ring_->slot_bytes() / pitch);
    parallel_lanes(ceil_div(wanted.views.size(), at_once), ring_->lanes(), [&](Index i, int lane) {
      const DeviceScope scope(gpu_);
      const Range views = Range{0, at_once}.shifted(wanted.views.begin + i * at_once) & wanted.views;
      poll(ring_->copied(lane));
      const auto staged = [&](Index view) { return ring_->slot(lane) + (view - views.begin) * pitch; };
      const auto place = [&](Index view) { return wanted.of(view).shifted(-to.windows.of(view).begin); };
      for (Index view = views.begin, first = view; view < views.end; ++view) {
        const Index bytes = std::max<Index>(place(view).size(), 0) * shape_.row_bytes();
        if (bytes > 0) source_->read(view, wanted.of(view), staged(view));
        demote(staged(view), bytes);
        // Threads take turns to queue a copy, so views with the same rows share one.
        if (view + 1 < views.end && place(view + 1) == place(view)) continue;
        if (bytes > 0) {
          copy_rows_async(to.start_of(first) + place(view).begin * shape_.row_bytes(), to.view_bytes, staged(first),
                          pitch, bytes, view + 1 - first, stream);
        }
        first = view + 1;
      }
      record(ring_->copied(lane), stream);
    });
  }

  int gpu_;
  /// The source lies on the GPU.
  bool in_place_;
  bool small_ = false;
  /// A batch is done before a sleeping thread could be woken.
  bool brief_ = false;
  int threads_ = thread_count();
  cudaStream_t kernels_ = nullptr;
  Stream uploads_;
  Event uploaded_;
  Range resident_rows_;
  /// From one view of a buffer to the next.
  Index view_bytes_ = 0;
  std::optional<Ring> ring_;
  std::array<DeviceArray<std::byte>, kBuffers> buffers_;
  /// For each view, if rows are resident: those that have been read.
  std::vector<Range> present_;
  std::vector<BatchMarks> marks_;
  Index batches_ = 0;
  Tally tally_;
};

}  // namespace

std::unique_ptr<SourceLoader> make_loader(const ProjectionSource& source, int gpu) {
  return std::make_unique<GpuLoader>(source, gpu);
}

}  // namespace tomonest::cuda
