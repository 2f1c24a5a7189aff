#pragma once

#include <cuda_runtime.h>

#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "reconstruction/core/memory.hpp"

// Owners of CUDA's handles.
namespace tomonest::cuda {

/// Throws a MachineError that says what was being done.
void check(cudaError_t status, std::string_view doing);

/// Makes a GPU current on this thread, until the end of the scope.
class DeviceScope {
 public:
  explicit DeviceScope(int gpu);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  /// Negative if there is nothing to restore.
  int previous_ = -1;
};

template <auto kRelease>
struct Releaser {
  template <class T>
  void operator()(T* handle) const {
    kRelease(handle);
  }
};

template <class T>
using DeviceArray = std::unique_ptr<T, Releaser<cudaFree>>;
template <class T>
using PinnedArray = std::unique_ptr<T, Releaser<cudaFreeHost>>;
using Stream = std::unique_ptr<CUstream_st, Releaser<cudaStreamDestroy>>;
using Event = std::unique_ptr<CUevent_st, Releaser<cudaEventDestroy>>;

/// Of the current GPU.
int attribute(cudaDeviceAttr which);

void* allocate_device(Index bytes);
void* allocate_pinned(Index bytes);

template <class T>
DeviceArray<T> device_array(Index count) {
  return DeviceArray<T>(static_cast<T*>(allocate_device(count * Index{sizeof(T)})));
}

template <class T>
PinnedArray<T> pinned_array(Index count) {
  return PinnedArray<T>(static_cast<T*>(allocate_pinned(count * Index{sizeof(T)})));
}

/// The kernels of an `urgent` one start before those that other streams have queued.
Stream make_stream(bool urgent = false);
/// By default, a thread that waits for it sleeps.
Event make_event(unsigned flags = cudaEventBlockingSync);
/// For `poll`. It takes no time stamp, and raises no interrupt.
inline Event make_polled_event() { return make_event(cudaEventDisableTiming); }

inline void record(const Event& event, cudaStream_t stream) {
  check(cudaEventRecord(event.get(), stream), "recording an event");
}
inline void wait(const Event& event) { check(cudaEventSynchronize(event.get()), "running on the GPU"); }
inline void wait(cudaStream_t stream) { check(cudaStreamSynchronize(stream), "running on the GPU"); }
/// Or has failed, which a wait then tells.
inline bool has_happened(const Event& event) { return cudaEventQuery(event.get()) != cudaErrorNotReady; }
/// Waits without sleeping, for a copy that takes less time than to wake a thread. Other threads may have the core.
void poll(const Event& event);
double seconds_between(const Event& start, const Event& end);

inline void copy_async(void* to, const void* from, Index bytes, cudaStream_t stream) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copying between the host and the GPU");
}
/// `rows` of `bytes` each, which lie a pitch apart on each side.
void copy_rows_async(void* to, Index to_pitch, const void* from, Index from_pitch, Index bytes, Index rows,
                     cudaStream_t stream);
inline void clear_async(void* memory, Index bytes, cudaStream_t stream) {
  check(cudaMemsetAsync(memory, 0, bytes, stream), "clearing GPU memory");
}

/// A number that the kernels of one stream add to, from zero.
class DeviceCount {
 public:
  explicit DeviceCount(cudaStream_t stream) : stream_(stream) { clear_async(count_.get(), sizeof(*count_), stream); }

  unsigned long long* get() const { return count_.get(); }

  /// It waits for the stream, and starts again from zero.
  Index take() const {
    unsigned long long count = 0;
    copy_async(&count, count_.get(), sizeof(count), stream_);
    clear_async(count_.get(), sizeof(count), stream_);
    wait(stream_);
    return static_cast<Index>(count);
  }

 private:
  cudaStream_t stream_;
  DeviceArray<unsigned long long> count_ = device_array<unsigned long long>(1);
};

/// Constant tables on the device.
class Tables {
 public:
  /// The copy's address, or null for an empty table.
  template <class T>
  const T* add(const std::vector<T>& table, cudaStream_t stream) {
    if (next_ == copies_.size()) copies_.emplace_back();
    Copy& copy = copies_[next_++];
    if (table.empty()) return nullptr;
    const Index bytes = std::ssize(table) * Index{sizeof(T)};
    if (copy.bytes < bytes) copy = {device_array<std::byte>(bytes), bytes};
    copy_async(copy.memory.get(), table.data(), bytes, stream);
    wait(stream);
    return reinterpret_cast<const T*>(copy.memory.get());
  }

  /// The tables that are added next take the places of those so far, in the same order.
  void rewind() { next_ = 0; }

 private:
  struct Copy {
    DeviceArray<std::byte> memory;
    Index bytes = 0;
  };

  std::vector<Copy> copies_;
  std::size_t next_ = 0;
};

/// The batches that the host may have queued at one time, where their raw rows have room. Reading then gains a lead
/// while no slab is being written, and spends it while one is.
inline constexpr int kQueuedBatches = 4;

/// A table that changes with each batch. The host can fill the next ones while the device still waits for the last.
template <class T>
class StagedTable {
 public:
  explicit StagedTable(Index capacity)
      : capacity_(capacity), host_(pinned_array<T>(kQueuedBatches * capacity)), device_(device_array<T>(capacity)) {
    for (Event& event : sent_) event = make_event();
  }

  static Memory memory(Index capacity) {
    return {.host = kQueuedBatches * capacity * Index{sizeof(T)}, .gpu = capacity * Index{sizeof(T)}};
  }

  /// Sends entry(0) to entry(count - 1), in the stream's order.
  template <class Entry>
  const T* send(Index count, cudaStream_t stream, const Entry& entry) {
    side_ = (side_ + 1) % kQueuedBatches;
    wait(sent_[side_]);
    T* staged = host_.get() + side_ * capacity_;
    for (Index i = 0; i < count; ++i) staged[i] = entry(i);
    copy_async(device_.get(), staged, count * Index{sizeof(T)}, stream);
    record(sent_[side_], stream);
    return device_.get();
  }

 private:
  Index capacity_;
  PinnedArray<T> host_;
  DeviceArray<T> device_;
  std::array<Event, kQueuedBatches> sent_;
  int side_ = 0;
};

}  // namespace tomonest::cuda
