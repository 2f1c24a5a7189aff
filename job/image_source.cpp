#include "job/image_source.hpp"

#include <algorithm>
#include <cstring>

namespace tomonest {
namespace {

/// `out` gets `height` rows of `width`.
template <class Pixel>
void transpose(const Pixel* stored, Index width, Index height, Pixel* out) {
  constexpr Index kBand = 32;  // keeps both sides in the cache
  for (Index band = 0; band < width; band += kBand) {
    for (Index r = 0; r < height; ++r) {
      for (Index c = band; c < std::min(band + kBand, width); ++c) out[r * width + c] = stored[c * height + r];
    }
  }
}

}  // namespace

ImageSource::ImageSource(std::shared_ptr<const io::Image> image, std::vector<Index> frames,
                         const io::ProjectionsConfig& config, std::vector<Index> numbers)
    : image_(std::move(image)),
      frames_(std::move(frames)),
      numbers_(std::move(numbers)),
      transpose_(config.transpose),
      flip_columns_(config.flip_columns),
      flip_rows_(config.flip_rows) {
  const io::ImageInfo& info = image_->info();
  shape_ = {info.size[transpose_ ? 1 : 0], info.size[transpose_ ? 0 : 1], std::ssize(frames_),
            info.scale.is_identity() ? info.type : PixelType::float32};
}

Index ImageSource::scratch_bytes() const {
  const Index copies = (transpose_ ? 1 : 0) + (image_->info().scale.is_identity() ? 0 : 2);
  return image_->scratch_bytes() + copies * shape_.rows * shape_.row_bytes();
}

void ImageSource::read(Index view, Range rows, void* out) const {
  const Index frame = frames_[view];
  if (flip_rows_) rows = {shape_.rows - rows.end, shape_.rows - rows.begin};
  const Range columns{0, shape_.columns};
  const Box box{transpose_ ? rows : columns, transpose_ ? columns : rows, {frame, frame + 1}};
  visit_type(shape_.type, [&](auto zero) {
    using Pixel = decltype(zero);
    auto* pixels = static_cast<Pixel*>(out);
    std::vector<Pixel> stored(transpose_ ? box.count() : 0);
    Pixel* first = transpose_ ? stored.data() : pixels;
    if (image_->info().scale.is_identity()) {
      image_->read(box, first);
    } else {
      std::memcpy(first, image_->values(box).data(), box.count() * kFloatBytes);
    }
    const Index width = columns.size();
    const Index height = rows.size();
    if (transpose_) transpose(stored.data(), width, height, pixels);
    if (flip_columns_) {
      for (Index r = 0; r < height; ++r) std::reverse(pixels + r * width, pixels + (r + 1) * width);
    }
    if (flip_rows_) {
      for (Index r = 0; r < height / 2; ++r) {
        std::swap_ranges(pixels + r * width, pixels + (r + 1) * width, pixels + (height - 1 - r) * width);
      }
    }
  });
}

}  // namespace tomonest
