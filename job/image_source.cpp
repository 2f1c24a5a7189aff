#include "job/image_source.hpp"

#include <algorithm>

#include "io/image/adapters.hpp"
#include "job/kept_frames.hpp"

namespace tomonest {

ImageSource::ImageSource(std::shared_ptr<const io::Image> image, std::vector<Index> frames,
                         const io::ProjectionsConfig& config, std::vector<Index> numbers)
    : image_(std::move(image)),
      frames_(std::move(frames)),
      numbers_(std::move(numbers)),
      how_{config.transpose, config.flip_columns, config.flip_rows} {
  const io::ImageInfo& info = image_->info();
  shape_ = {info.size[how_.transpose ? 1 : 0], info.size[how_.transpose ? 0 : 1], std::ssize(frames_),
            info.scale.is_identity() ? info.type : PixelType::float32};
}

Index ImageSource::scratch_bytes() const {
  const Index copies = (how_.transpose ? 1 : 0) + (image_->info().scale.is_identity() ? 0 : 2);
  return image_->scratch_bytes() + copies * shape_.rows * shape_.row_bytes();
}

ImageSource ImageSource::kept(const ImageSource* other) const {
  ImageSource copy = *this;
  copy.image_ = other != nullptr ? other->image_ : std::make_shared<KeptFrames>(image_);
  copy.is_kept_ = true;
  return copy;
}

void ImageSource::read(Index view, Range rows, void* out) const {
  const Box box{{0, shape_.columns}, rows, {frames_[view], frames_[view] + 1}};
  io::read_oriented(how_, {shape_.columns, shape_.rows}, shape_.type, box, out, [&](const Box& stored, void* to) {
    if (image_->info().scale.is_identity()) return image_->read(stored, to);
    std::ranges::copy(image_->values(stored), static_cast<float*>(to));
  });
}

}  // namespace tomonest
