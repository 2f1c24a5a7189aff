#include "io/image/image_pool.hpp"

#include <algorithm>

#include "reconstruction/core/machine.hpp"

namespace tomonest::io {

std::shared_ptr<const Image> ImagePool::get(std::size_t number) const {
  // An open HDF5 file takes most of a MiB, and an image may hold a temporary file too.
  const auto room = static_cast<std::size_t>(std::clamp<Index>(open_file_limit() / 8, 1, 32));
  const std::scoped_lock lock(mutex_);
  const auto found =
      std::find_if(images_.begin(), images_.end(), [&](const auto& held) { return held.first == number; });
  if (found != images_.end()) {
    images_.splice(images_.begin(), images_, found);
  } else {
    if (images_.size() >= room) images_.pop_back();
    images_.emplace_front(number, open_(number));
  }
  return images_.front().second;
}

}  // namespace tomonest::io
