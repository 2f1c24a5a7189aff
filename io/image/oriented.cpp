
#include <cstring>

#include "io/image/adapters.hpp"

namespace tomonest::io {
namespace {

class OrientedImage : public ForwardingImage {
 public:
  OrientedImage(ImageInfo info, std::unique_ptr<Image> image) : ForwardingImage(std::move(info), std::move(image)) {}

  void read(const Box& box, void* out) const override {
    const Orientation how = inner().info().orientation;
    const auto mirrored = [&](int axis) {
      return Range{info().size[axis] - box[axis].end, info().size[axis] - box[axis].begin};
    };
    Box stored{how.flip_columns ? mirrored(0) : box.x, how.flip_rows ? mirrored(1) : box.y, box.z};
    if (how.transpose) std::swap(stored.x, stored.y);
    const Index pixel = bytes_of(info().type);
    std::vector<std::byte> pixels(stored.count() * pixel);
    inner().read(stored, pixels.data());

    const Index columns = box.x.size();
    const Index rows = box.y.size();
    auto* target = static_cast<std::byte*>(out);
    for (Index line = 0; line < rows * box.z.size(); ++line) {
      const Index y = how.flip_rows ? rows - 1 - line % rows : line % rows;
      const std::byte* frame = &pixels[line / rows * rows * columns * pixel];
      for (Index column = 0; column < columns; ++column, target += pixel) {
        const Index x = how.flip_columns ? columns - 1 - column : column;
        std::memcpy(target, frame + (how.transpose ? x * rows + y : y * columns + x) * pixel, pixel);
      }
    }
  }

  CellShape grain() const override { return {info().size[0], info().size[1], 1}; }
  Index scratch_bytes() const override { return inner().scratch_bytes() + info().frame_bytes(); }
};

}  // namespace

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
