#include "reconstruction/device/cuda/loader.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>

#include "reconstruction/core/parallel.hpp"

namespace tomonest::cuda {
namespace {

/// A thread reads views until it has this much, since each wait for its copies leaves it idle.
constexpr Index kSlotBytes = 2 * kMiB;

Index aligned_bytes(const StackShape& shape, Index rows) { return round_up(rows * shape.row_bytes(), kSlotAlignment); }

/// Each thread still gets several turns in a batch.
Index slot_bytes(const StackShape& shape, const Capacity& capacity) {
  const Index bytes = aligned_bytes(shape, capacity.rows);
  return std::max(bytes, std::min(kSlotBytes, capacity.views / 4 / thread_count() * bytes));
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

}  // namespace

Loader::Loader(const ProjectionSource& source, const Capacity& capacity, int gpu)
    : source_(source),
      shape_(source.shape()),
      gpu_(gpu),
      resident_rows_(capacity.resident_rows),
      view_bytes_(aligned_bytes(shape_, resident_rows_.empty() ? capacity.rows : resident_rows_.size())),
      ring_(capacity.readers, slot_bytes(shape_, capacity)) {
  if (resident_rows_.empty()) {
    for (DeviceArray<std::byte>& buffer : buffers_) buffer = device_array<std::byte>(capacity.views * view_bytes_);
  } else {
    buffers_[0] = device_array<std::byte>(shape_.views * view_bytes_);
    present_.resize(shape_.views);
  }
}

Memory Loader::memory(const StackShape& shape, const Capacity& capacity) {
  const Range resident = capacity.resident_rows;
  return {.host = capacity.readers * slot_bytes(shape, capacity),
          .gpu = resident.empty() ? kBuffers * capacity.views * aligned_bytes(shape, capacity.rows)
                                  : shape.views * aligned_bytes(shape, resident.size())};
}

Views Loader::load(Windows windows, int buffer, cudaStream_t stream) {
  Views raw{.windows = windows,
            .pixels = buffers_.at(buffer).get(),
            .type = shape_.type,
            .view_bytes = view_bytes_,
            .row_step = shape_.columns};
  if (!resident_rows_.empty()) {
    raw.windows.rows.assign(windows.views.size(), resident_rows_);
    raw.pixels = buffers_[0].get() + windows.views.begin * view_bytes_;
    leave_out_resident(windows);
  }
  upload(windows, raw, stream);
  return raw;
}

void Loader::leave_out_resident(Windows& windows) {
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

void Loader::upload(const Windows& wanted, const Views& to, cudaStream_t stream) {
  Index most_rows = 1;
  for (const Range rows : wanted.rows) most_rows = std::max(most_rows, rows.size());
  const Index pitch = aligned_bytes(shape_, most_rows);
  const Index at_once = std::clamp<Index>(wanted.views.size() / ring_.lanes(), 1, ring_.slot_bytes() / pitch);
  parallel_lanes(ceil_div(wanted.views.size(), at_once), ring_.lanes(), [&](Index i, int lane) {
    const DeviceScope scope(gpu_);
    const Range views = Range{0, at_once}.shifted(wanted.views.begin + i * at_once) & wanted.views;
    poll(ring_.copied(lane));
    for (Index view = views.begin; view < views.end; ++view) {
      const Range rows = wanted.of(view);
      if (rows.empty()) continue;
      std::byte* staged = ring_.slot(lane) + (view - views.begin) * pitch;
      const Index bytes = rows.size() * shape_.row_bytes();
      source_.read(view, rows, staged);
      demote(staged, bytes);
      copy_async(to.start_of(view) + (rows.begin - to.windows.of(view).begin) * shape_.row_bytes(), staged, bytes,
                 stream);
    }
    record(ring_.copied(lane), stream);
  });
}

}  // namespace tomonest::cuda
