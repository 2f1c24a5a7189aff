#pragma once

#include <vector>

#include "reconstruction/core/host_buffer.hpp"
#include "reconstruction/device/cuda/handles.hpp"

namespace tomonest::cuda {

/// As cudaMalloc aligns, so that each slot of a buffer can be copied at full speed.
inline constexpr Index kSlotAlignment = 256;

/// Pinned memory with one slot for each thread, and an event to poll for the slot's last copy.
class Ring {
 public:
  Ring(int lanes, Index slot_bytes);

  int lanes() const { return static_cast<int>(copied_.size()); }
  Index slot_bytes() const { return slot_bytes_; }
  std::byte* slot(int lane) const { return memory_.data() + lane * slot_bytes_; }
  const Event& copied(int lane) const { return copied_[lane]; }

 private:
  Index slot_bytes_;
  HostBuffer memory_;
  std::unique_ptr<void, Releaser<cudaHostUnregister>> pinned_;
  std::vector<Event> copied_;
};

}  // namespace tomonest::cuda
