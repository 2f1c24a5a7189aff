#pragma once

#include <functional>
#include <list>
#include <mutex>

#include "io/image/image.hpp"

namespace tomonest::io {

/// Keeps the last few of many images open, within the limit on open files. Many threads may call it.
class ImagePool {
 public:
  using Opener = std::function<std::unique_ptr<Image>(std::size_t number)>;
  explicit ImagePool(Opener open) : open_(std::move(open)) {}

  std::shared_ptr<const Image> get(std::size_t number) const;

 private:
  Opener open_;
  mutable std::mutex mutex_;
  /// The one that was used last comes first.
  mutable std::list<std::pair<std::size_t, std::shared_ptr<const Image>>> images_;
};

}  // namespace tomonest::io
