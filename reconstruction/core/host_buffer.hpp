#pragma once

#include <memory>

#include "reconstruction/core/index.hpp"

namespace tomonest {

struct Unmapper {
  Index bytes;
  void operator()(void* pages) const;
};
/// Pages from `mmap`.
using Mapping = std::unique_ptr<void, Unmapper>;

/// Zeroed memory straight from the system. It becomes resident only as it is touched, in huge pages where possible.
class HostBuffer {
 public:
  HostBuffer() = default;
  explicit HostBuffer(Index bytes);

  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(pages_.get());
  }
  Index bytes() const { return pages_ ? pages_.get_deleter().bytes : 0; }
  /// Makes it zero again, and gives its pages back until they are next touched.
  void clear();

 private:
  Mapping pages_;
};

}  // namespace tomonest
