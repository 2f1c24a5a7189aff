#include "io/formats/png.hpp"

#include <itkPNGImageIO.h>
#include <png.h>

#include <algorithm>
#include <cstring>

#include "io/formats/itk.hpp"

namespace tomonest::io {
namespace {

class PngImage : public Image {
 public:
  PngImage(ImageInfo info, Index channels, const fs::path& path)
      : Image(std::move(info), path), channels_(channels), path_(path) {}

  void read(const Box& box, void* out) const override {
    File::open(path_);
    const auto reader = itk::PNGImageIO::New();
    const ImageInfo now = read_itk_header(*reader, path_, "PNG");
    if (now.size != info().size || now.type != info().type || reader->GetNumberOfComponents() != channels_) {
      throw InputError(path_.string() + " has changed since it was opened");
    }
    std::vector<std::byte> pixels(scratch_bytes());
    with_itk(path_, [&] { reader->Read(pixels.data()); });
    const Index size = bytes_of(info().type);
    const Index to_compact = channels_ > 1 ? info().box().count() : 0;
    for (Index i = 0; i < to_compact; ++i) {
      const std::byte* pixel = &pixels[i * channels_ * size];
      if (channels_ >= 3 && std::memcmp(pixel, pixel + size, 2 * size) != 0) {
        throw InputError(path_.string() + ": it is a colour image; save it with one grey channel");
      }
      std::memmove(&pixels[i * size], pixel, size);
    }
    copy_overlap(info().box(), pixels.data(), box, out, size);
  }

  Index coded_rows() const override { return info().size[1]; }
  Index scratch_bytes() const override { return info().frame_bytes() * channels_; }
  std::vector<fs::path> files() const override { return {path_}; }

 private:
  Index channels_;
  fs::path path_;
};

}  // namespace

/// A grey picture of 8 or 16 bits. Colour channels are accepted where they are equal.
std::unique_ptr<Image> open_png(const fs::path& path) {
  const File file = File::open(path);
  if (file.read_some(0, 4) != "\x89PNG") throw InputError(path.string() + ": it is not a PNG");
  if (file.read_some(std::max<Index>(file.size() - 4096, 0), 4096).find("IEND") == std::string::npos) {
    throw InputError(path.string() + ": the file is cut short");
  }
  const auto reader = itk::PNGImageIO::New();
  ImageInfo info = read_itk_header(*reader, path, "PNG");
  info.spacing.reset();
  info.origin.reset();
  return std::make_unique<PngImage>(info, reader->GetNumberOfComponents(), path);
}

bool is_grey_png(const fs::path& path) {
  png_image image{.version = PNG_IMAGE_VERSION};
  std::error_code fault;
  const bool read = fs::is_regular_file(path, fault) && png_image_begin_read_from_file(&image, path.c_str()) != 0;
  png_image_free(&image);
  return read && (image.format & PNG_FORMAT_FLAG_COLOR) == 0;
}

void save_png(const fs::path& path, const std::uint8_t* rgb, Index columns, Index rows) {
  // With libpng's default compression, the picture would take a quarter of a preview's time.
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(columns),
                  .height = static_cast<png_uint_32>(rows),
                  .format = PNG_FORMAT_RGB,
                  .flags = PNG_IMAGE_FLAG_FAST};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, rgb, 0, nullptr) == 0) {
    throw MachineError(path.string() + ": the picture cannot be encoded: " + static_cast<const char*>(image.message));
  }
  bytes.resize(size);
  save_file(path, bytes);
}

}  // namespace tomonest::io
