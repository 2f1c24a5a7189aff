#include "io/formats/png.hpp"

#include <fmt/format.h>
#include <itkPNGImageIO.h>
#include <png.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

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

/// We write it as the first chunk after the header, so that it is found without reading on.
void read_note(const File& file, ImageInfo& info) {
  const std::string start = file.read_some(0, 1024);
  const std::string mark = fmt::format("tEXt{}{}", kPngKeyword, '\0');
  const std::size_t at = start.find(mark);
  if (at == std::string::npos) return;
  const std::size_t length = png_get_uint_32(reinterpret_cast<png_const_bytep>(&start[at - 4]));
  try {
    const auto note = nlohmann::json::parse(start.substr(at + mark.size(), length + 4 - mark.size()));
    const auto vector = [&](const char* key) {
      const auto [x, y, z] = note.at(key).get<std::array<double, 3>>();
      return Vec3{x, y, z};
    };
    info.spacing = vector("spacing");
    info.origin = vector("origin");
    if (note.at("length_unit") != "mm") info.move_lengths_to_pixels();
    info.scale = {
        .slope = note.at("value_slope"), .intercept = note.at("value_intercept"), .unit = note.at("value_unit")};
    info.ours = true;
  } catch (const nlohmann::json::exception&) {
    throw InputError(file.path().string() + ": the text that holds its place and its scale is damaged");
  }
}

}  // namespace

std::string png_note(const ImageInfo& info, Index slice) {
  const Vec3 spacing = info.spacing_or_one();
  const Vec3 origin = info.position({0, 0, slice});
  const nlohmann::json note{{"length_unit", info.in_pixels ? "pixel" : "mm"},
                            {"spacing", {spacing.x, spacing.y, spacing.z}},
                            {"origin", {origin.x, origin.y, origin.z}},
                            {"value_unit", info.scale.unit},
                            {"value_slope", info.scale.slope},
                            {"value_intercept", info.scale.intercept}};
  return note.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

bool has_png_end(const File& file) {
  return file.read_some(std::max<Index>(file.size() - 4096, 0), 4096).find("IEND") != std::string::npos;
}

/// A grey picture of 8 or 16 bits. Colour channels are accepted where they are equal.
std::unique_ptr<Image> open_png(const fs::path& path) {
  const File file = File::open(path);
  if (file.read_some(0, 4) != "\x89PNG") throw InputError(path.string() + ": it is not a PNG");
  if (!has_png_end(file)) throw InputError(path.string() + ": the file is cut short");
  const auto reader = itk::PNGImageIO::New();
  ImageInfo info = read_itk_header(*reader, path, "PNG");
  info.spacing.reset();
  info.origin.reset();
  read_note(file, info);
  return std::make_unique<PngImage>(info, reader->GetNumberOfComponents(), path);
}

}  // namespace tomonest::io
