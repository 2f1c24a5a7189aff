#pragma once

#include <array>

#include "reconstruction/core/source.hpp"
#include "reconstruction/core/views.hpp"
#include "reconstruction/device/cuda/ring.hpp"
#include "reconstruction/device/part.hpp"

namespace tomonest::cuda {

/// Brings a source's raw rows to a GPU, on many threads. It fills one of two buffers while the GPU works on the other,
/// or else one that keeps the capacity's `resident_rows` of all views.
class Loader {
 public:
  static constexpr int kBuffers = 2;

  /// `gpu` is current. `source` must outlive it.
  Loader(const ProjectionSource& source, const Capacity& capacity, int gpu);

  static Memory memory(const StackShape& shape, const Capacity& capacity);

  /// Reads what the GPU lacks of `windows`, and queues its copies in `stream`. Nothing uses `buffer` any more.
  Views load(Windows windows, int buffer, cudaStream_t stream);

 private:
  /// Replaces each of `windows` by its rows that are not resident yet.
  void leave_out_resident(Windows& windows);
  void upload(const Windows& wanted, const Views& to, cudaStream_t stream);

  const ProjectionSource& source_;
  StackShape shape_;
  int gpu_;
  Range resident_rows_;
  /// From one view of a buffer to the next.
  Index view_bytes_;
  Ring ring_;
  std::array<DeviceArray<std::byte>, kBuffers> buffers_;
  /// For each view, if rows are resident: those that have been read.
  std::vector<Range> present_;
};

}  // namespace tomonest::cuda
