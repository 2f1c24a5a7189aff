#include <utility>

#include "io/image/adapters.hpp"

namespace tomonest::io {
namespace {

class RecodedImage : public ForwardingImage {
 public:
  RecodedImage(ImageInfo info, std::unique_ptr<Image> image, Recoder recode)
      : ForwardingImage(std::move(info), std::move(image)), recode_(std::move(recode)) {}

  void read(const Box& box, void* out) const override {
    const auto stored = std::make_unique_for_overwrite<std::byte[]>(box.count() * bytes_of(inner().info().type));
    inner().read(box, stored.get());
    recode_(stored.get(), box.count(), out);
  }

  Index scratch_bytes() const override { return inner().scratch_bytes() + inner().info().frame_bytes(); }

 private:
  Recoder recode_;
};

}  // namespace

std::unique_ptr<Image> recoded(std::unique_ptr<Image> image, ImageInfo info, Recoder recode) {
  return std::make_unique<RecodedImage>(std::move(info), std::move(image), std::move(recode));
}

std::unique_ptr<Image> as_floats(std::unique_ptr<Image> image) {
  ImageInfo info = image->info();
  const ValueScale scale = std::exchange(info.scale, {.unit = info.scale.unit});
  info.type = PixelType::float32;
  return with_values(std::move(image), info, [scale](double stored) { return stored * scale.slope + scale.intercept; });
}

}  // namespace tomonest::io
