#include <fmt/format.h>
#include <png.h>
#include <zlib.h>

#include <csetjmp>

#include "io/formats/png.hpp"
#include "io/guard/guard.hpp"
#include "io/image/slice_writer.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace {

/// The text chunk that marks a picture as ours.
constexpr const char* kMakerKeyword = "Software";
constexpr const char* kMaker = "tomonest";

struct PngContents {
  Index columns = 0;
  Index rows = 0;
  int bits = 8;
  int colour = PNG_COLOR_TYPE_GRAY;
  const void* pixels = nullptr;
  /// For a text chunk, if there is to be one.
  const char* keyword = kPngKeyword;
  std::string note;
};

/// libpng leaves by longjmp when it fails, so nothing here has a destructor.
bool write_chunks(png_structp png, png_infop about, const PngContents& contents, std::string& bytes) {
  if (setjmp(png_jmpbuf(png)) != 0) return false;
  const auto append = [](png_structp from, png_bytep data, std::size_t count) {
    static_cast<std::string*>(png_get_io_ptr(from))->append(reinterpret_cast<const char*>(data), count);
  };
  png_set_write_fn(png, &bytes, append, [](png_structp /*from*/) {});
  png_set_IHDR(png, about, contents.columns, contents.rows, contents.bits, contents.colour, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  // With libpng's defaults, the picture would take a quarter of a preview's time.
  png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_SUB);
  png_set_compression_level(png, Z_BEST_SPEED);
  const png_text text{.compression = PNG_TEXT_COMPRESSION_NONE,
                      .key = const_cast<char*>(contents.keyword),
                      .text = const_cast<char*>(contents.note.c_str())};
  if (!contents.note.empty()) png_set_text(png, about, &text, 1);
  png_write_info(png, about);
  png_set_swap(png);
  for (Index row = 0; row < contents.rows; ++row)
    png_write_row(png, static_cast<png_const_bytep>(contents.pixels) + row * png_get_rowbytes(png, about));
  png_write_end(png, nullptr);
  return true;
}

std::string encode(const PngContents& contents) {
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop about = png_create_info_struct(png);
  const std::shared_ptr<void> owner(nullptr, [&](void* /*none*/) { png_destroy_write_struct(&png, &about); });
  std::string bytes;
  if (about == nullptr || !write_chunks(png, about, contents, bytes)) throw MachineError("a PNG cannot be encoded");
  return bytes;
}

class PngSliceWriter : public SliceWriter {
 public:
  using SliceWriter::SliceWriter;

  /// A string that grows is held twice for a moment.
  Index scratch_bytes() const override { return 3 * info().frame_bytes(); }

  void write(const Box& box, const void* pixels) override {
    write_file(path_of(box.z.begin), encode({.columns = info().size[0],
                                             .rows = info().size[1],
                                             .bits = 8 * static_cast<int>(bytes_of(info().type)),
                                             .pixels = pixels,
                                             .note = png_note(info(), box.z.begin)}));
  }

 private:
  bool is_whole(Index z) const override {
    return Stamp::of(path_of(z)).bytes > 0 && has_png_end(File::open(path_of(z)));
  }
};

}  // namespace

std::unique_ptr<Writer> write_png_slices(const fs::path& path, const ImageInfo& info, const fs::path& /*work_folder*/) {
  return std::make_unique<PngSliceWriter>(path, info);
}

std::string encode_grey_png(const std::uint8_t* greys, Index columns, Index rows) {
  return encode({.columns = columns, .rows = rows, .pixels = greys});
}

void save_png(const fs::path& path, const std::uint8_t* rgb, Index columns, Index rows) {
  save_file(path, encode({.columns = columns,
                          .rows = rows,
                          .colour = PNG_COLOR_TYPE_RGB,
                          .pixels = rgb,
                          .keyword = kMakerKeyword,
                          .note = kMaker}));
}

bool is_our_picture(const fs::path& path) {
  // The signature, the header's chunk, and the length of the chunk after it.
  constexpr Index kSecondChunk = 37;
  const std::string mark = fmt::format("tEXt{}{}{}", kMakerKeyword, '\0', kMaker);
  std::error_code fault;
  return fs::is_regular_file(path, fault) && File::open(path).read_some(kSecondChunk, std::ssize(mark)) == mark;
}

}  // namespace tomonest::io
