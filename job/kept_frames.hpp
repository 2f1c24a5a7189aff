#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "io/image/image.hpp"
#include "reconstruction/core/host_buffer.hpp"

namespace tomonest {

/// Keeps each of an image's frames in host memory once it has been read, so that the passes over a scan read and decode
/// it only once.
class KeptFrames : public io::Image {
 public:
  explicit KeptFrames(std::shared_ptr<const io::Image> image);

  void read(const Box& box, void* out) const override;
  std::vector<fs::path> files() const override { return image_->files(); }

 private:
  struct Frame {
    std::mutex mutex;
    bool kept = false;
  };

  std::shared_ptr<const io::Image> image_;
  HostBuffer pixels_;
  mutable std::vector<Frame> frames_;
};

}  // namespace tomonest
