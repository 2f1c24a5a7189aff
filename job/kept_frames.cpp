#include "job/kept_frames.hpp"

namespace tomonest {

KeptFrames::KeptFrames(std::shared_ptr<const io::Image> image)
    : Image(image->info(), "the scan"),
      image_(std::move(image)),
      pixels_(info().size[2] * info().frame_bytes()),
      frames_(info().size[2]) {}

void KeptFrames::read(const Box& box, void* out) const {
  for (Index z = box.z.begin; z < box.z.end; ++z) {
    const Box frame{info().box().x, info().box().y, {z, z + 1}};
    std::byte* pixels = pixels_.data() + z * info().frame_bytes();
    {
      const std::scoped_lock lock(frames_[z].mutex);
      if (!frames_[z].kept) image_->read(frame, pixels);
      frames_[z].kept = true;
    }
    io::copy_overlap(frame, pixels, box, out, bytes_of(info().type));
  }
}

}  // namespace tomonest
