
#include "io/guard/guard.hpp"
#include "io/image/adapters.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace {

class UnchangingImage : public ForwardingImage {
 public:
  UnchangingImage(ImageInfo info, std::unique_ptr<Image> image) : ForwardingImage(std::move(info), std::move(image)) {
    for (const fs::path& file : inner().files()) stamps_[file.string()] = Stamp::of(file);
  }

  void read(const Box& box, void* out) const override {
    try {
      inner().read(box, out);
    } catch (const InputError&) {
      require_unchanged(stamps_);
      throw;
    }
    require_unchanged(stamps_);
  }

 private:
  Stamps stamps_;
};

}  // namespace

std::unique_ptr<Image> unchanging(std::unique_ptr<Image> image) {
  ImageInfo info = image->info();
  return std::make_unique<UnchangingImage>(std::move(info), std::move(image));
}

}  // namespace tomonest::io
