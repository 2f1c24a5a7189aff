
#include <algorithm>

#include "io/image/adapters.hpp"

namespace tomonest::io {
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

class OrientedImage : public ForwardingImage {
 public:
  OrientedImage(ImageInfo info, std::unique_ptr<Image> image) : ForwardingImage(std::move(info), std::move(image)) {}

  void read(const Box& box, void* out) const override {
    read_oriented(inner().info().orientation, info().size, info().type, box, out,
                  [&](const Box& stored, void* to) { inner().read(stored, to); });
  }

  CellShape grain() const override { return {info().size[0], info().size[1], 1}; }
  Index scratch_bytes() const override { return inner().scratch_bytes() + info().frame_bytes(); }
};

}  // namespace

void read_oriented(Orientation how, std::array<Index, 3> size, PixelType type, const Box& box, void* out,
                   const std::function<void(const Box&, void*)>& read_stored) {
  const auto mirrored = [&](int axis) { return Range{size[axis] - box[axis].end, size[axis] - box[axis].begin}; };
  Box stored{how.flip_columns ? mirrored(0) : box.x, how.flip_rows ? mirrored(1) : box.y, box.z};
  if (how.transpose) std::swap(stored.x, stored.y);
  const Index width = box.x.size();
  const Index height = box.y.size();
  visit_type(type, [&](auto zero) {
    auto* frame = static_cast<decltype(zero)*>(out);
    std::vector<decltype(zero)> turned(how.transpose ? box.count() : 0);
    read_stored(stored, how.transpose ? turned.data() : frame);
    for (Index z = 0; z < box.z.size(); ++z, frame += width * height) {
      const auto row = [&](Index y) { return frame + y * width; };
      if (how.transpose) transpose(turned.data() + z * width * height, width, height, frame);
      for (Index y = 0; how.flip_columns && y < height; ++y) std::reverse(row(y), row(y + 1));
      for (Index y = 0; how.flip_rows && y < height / 2; ++y) std::swap_ranges(row(y), row(y + 1), row(height - 1 - y));
    }
  });
}

std::unique_ptr<Image> oriented(std::unique_ptr<Image> image) {
  ImageInfo info = image->info();
  if (info.orientation == Orientation{}) return image;
  if (info.orientation.transpose) {
    std::swap(info.size[0], info.size[1]);
    if (info.spacing) std::swap(info.spacing->x, info.spacing->y);
    if (info.origin) std::swap(info.origin->x, info.origin->y);
  }
  info.orientation = {};
  return std::make_unique<OrientedImage>(std::move(info), std::move(image));
}

}  // namespace tomonest::io
