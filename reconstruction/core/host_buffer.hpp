#pragma once

#include <cstddef>

#include "reconstruction/core/index.hpp"

namespace tomonest {

/// Zeroed memory straight from the system. It becomes resident only as it is touched, in huge pages where possible.
class HostBuffer {
 public:
  HostBuffer() = default;
  explicit HostBuffer(Index bytes);
  HostBuffer(HostBuffer&& other) noexcept;
  HostBuffer& operator=(HostBuffer&& other) noexcept;
  ~HostBuffer();

  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(data_);
  }
  Index bytes() const { return bytes_; }
  /// Makes it zero again, and gives its pages back until they are next touched.
  void clear();

 private:
  void* data_ = nullptr;
  Index bytes_ = 0;
};

/// The memory that this process could still take, within its control group.
Index available_host_memory();

}  // namespace tomonest
