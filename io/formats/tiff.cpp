#include <fmt/format.h>
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>

#include "io/formats/tiff_description.hpp"
#include "io/image/raw.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace {

/// An open TIFF that keeps libtiff's first complaint for our own message.
class Handle {
 public:
  /// With `header_only`, no page is current until one is chosen.
  Handle(const fs::path& path, bool header_only) : path_(path) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                               TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), remember, &error_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), remember, &warning_);
    // Not mapped, because a file that shrinks under a mapping kills the process; and with the strips as they are
    // stored.
    tiff_.reset(TIFFOpenExt(path.c_str(), header_only ? "rmch" : "rmc", options.get()));
    if (!tiff_) fail("it is not a readable TIFF");
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() = default;

  TIFF* get() const { return tiff_.get(); }
  bool failed() const { return !error_.empty(); }

  template <class T>
  T field(ttag_t tag, T otherwise) const {
    TIFFGetField(get(), tag, &otherwise);
    return otherwise;
  }

  [[noreturn]] void fail(const std::string& what) const {
    throw InputError(fmt::format("{}: {}{}", path_.string(), what, failed() ? " (" + error_ + ")" : ""));
  }

 private:
  static int remember(TIFF* /*tiff*/, void* target, const char* /*module*/, const char* format, va_list arguments) {
    std::array<char, 256> text{};
    std::string& message = *static_cast<std::string*>(target);
    if (message.empty() && std::vsnprintf(text.data(), text.size(), format, arguments) > 0) message = text.data();
    return 1;
  }

  fs::path path_;
  std::string error_, warning_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

struct Page {
  Index directory = 0;
  /// Where the pixels start if they are stored dense and uncompressed, else negative.
  Index dense = -1;
};

struct Contents {
  ImageInfo info;
  std::vector<Page> pages;
  bool big_endian = false;
  Index scratch_bytes = 0;
  Index coded_rows = 0;
};

PixelType type_of(const Handle& tiff) {
  const auto bits = tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
  const auto format = tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  if (tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1) != 1)
    tiff.fail("it is a colour image; save it with one grey channel");
  const char* kind = format == SAMPLEFORMAT_IEEEFP                                ? "float"
                     : format == SAMPLEFORMAT_INT                                 ? "int"
                     : format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID ? "uint"
                                                                                  : "complex";
  const std::string name = fmt::format("{}{}", kind, bits);
  if (const auto type = find_name<PixelType>(name)) return *type;
  tiff.fail(fmt::format("its pixels are {}; these work: {}", name, fmt::join(Names<PixelType>::kAll, ", ")));
}

/// The tag's eight values, as TIFF 6.0 numbers them from 1.
Orientation orientation_of(const Handle& tiff) {
  const int number = std::clamp<int>(tiff.field<std::uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT), 1, 8) - 1;
  return {.transpose = number >= 4, .flip_columns = number % 4 == 1 || number % 4 == 2, .flip_rows = number % 4 >= 2};
}

/// Throws if the stored numbers are not the picture's.
void require_plain_greys(const Handle& tiff) {
  const auto kind = tiff.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  const char* cure = "Save it as plain greys; if the stored numbers are the right ones, tiffset -s 262 1 says so";
  if (kind == PHOTOMETRIC_MINISWHITE) tiff.fail(fmt::format("it is stored inverted (MinIsWhite). {}", cure));
  std::array<const std::uint16_t*, 3> colours{};
  if (kind != PHOTOMETRIC_PALETTE ||
      TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, &colours[0], &colours[1], &colours[2]) == 0)
    return;
  const Index last = (Index{1} << tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE, 1)) - 1;
  for (const std::uint16_t* colour : colours) {
    for (Index i = 0; i <= last; ++i) {
      const bool on_ramp = colours[0][last] > 0 && std::abs(colour[i] * last - colours[0][last] * i) <= last;
      if (!on_ramp) tiff.fail(fmt::format("its pixels are places in a palette. {}", cure));
    }
  }
}

bool is_thumbnail(const Handle& tiff) {
  return (tiff.field<std::uint32_t>(TIFFTAG_SUBFILETYPE, 0) & FILETYPE_REDUCEDIMAGE) != 0;
}

/// The shape of a tile or a strip.
CellShape cell_of(const Handle& tiff, const ImageInfo& info) {
  if (TIFFIsTiled(tiff.get()) != 0) {
    return {tiff.field<std::uint32_t>(TIFFTAG_TILEWIDTH, 1), tiff.field<std::uint32_t>(TIFFTAG_TILELENGTH, 1), 1};
  }
  return {info.size[0], std::clamp<Index>(tiff.field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP, ~0U), 1, info.size[1]), 1};
}

/// Checks that the file holds all of the current page.
Page examine_page(const Handle& tiff, Index file_bytes, Contents& contents) {
  const ImageInfo& info = contents.info;
  const CellShape cell = cell_of(tiff, info);
  if (cell.x < 1 || cell.y < 1 || cell.x > 2 * kMaxSide || cell.y > 2 * kMaxSide)
    tiff.fail("its tiles have an absurd size");
  const bool plain = tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE) == COMPRESSION_NONE;
  const Index cell_bytes = cell.x * cell.y * bytes_of(info.type);
  const Tiling cells({info.box().x, info.box().y, {0, 1}}, cell);
  Page page{static_cast<Index>(TIFFCurrentDirOffset(tiff.get())),
            static_cast<Index>(TIFFGetStrileOffset(tiff.get(), 0))};
  bool dense = plain && TIFFIsTiled(tiff.get()) == 0 && tiff.field<std::uint16_t>(TIFFTAG_FILLORDER, 1) == 1;
  for (Index i = 0; i < cells.count(); ++i) {
    const auto offset = static_cast<Index>(TIFFGetStrileOffset(tiff.get(), i));
    const Index stored =
        plain ? cells[i].count() * bytes_of(info.type) : static_cast<Index>(TIFFGetStrileByteCount(tiff.get(), i));
    if (offset <= 0 || stored <= 0 || offset > file_bytes || stored > file_bytes - offset) {
      tiff.fail(
          fmt::format("the header claims more pixels than the file's {} bytes hold; is it cut short?", file_bytes));
    }
    dense = dense && offset == page.dense + i * cell_bytes;
  }
  if (dense) return page;
  contents.scratch_bytes = std::max(contents.scratch_bytes, 2 * cell_bytes);
  if (!plain) contents.coded_rows = std::max(contents.coded_rows, cell.y);
  return {page.directory, -1};
}

Contents examine(const fs::path& path) {
  const Index file_bytes = File::open(path).size();
  const Handle tiff(path, false);
  const auto size = [&] {
    return std::array<Index, 3>{tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH, 0),
                                tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH, 0), 1};
  };
  std::string description = tiff.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
  while (is_thumbnail(tiff) && TIFFLastDirectory(tiff.get()) == 0) {
    if (TIFFReadDirectory(tiff.get()) == 0) tiff.fail("it is cut short after its thumbnail");
    description = tiff.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, description.c_str());
  }
  if (is_thumbnail(tiff)) TIFFSetDirectory(tiff.get(), 0);  // it has nothing else
  Contents contents;
  ImageInfo& info = contents.info;
  info.orientation = orientation_of(tiff);
  info.format = "TIFF";
  info.size = size();
  info.type = type_of(tiff);
  if (std::min(info.size[0], info.size[1]) < 1 || std::max(info.size[0], info.size[1]) > kMaxSide) {
    tiff.fail(fmt::format("a size of {} x {} is outside the limit of {} pixels a side", info.size[0], info.size[1],
                          kMaxSide));
  }
  contents.big_endian = TIFFIsBigEndian(tiff.get()) != 0;
  const PageLayout layout = read_tiff_description(description, tiff.field<float>(TIFFTAG_XRESOLUTION, 0),
                                                  tiff.field<float>(TIFFTAG_YRESOLUTION, 0), info);
  for (bool more = true; more;) {
    if (contents.pages.empty() || !is_thumbnail(tiff)) {
      if (size() != info.size || type_of(tiff) != info.type || orientation_of(tiff) != info.orientation) {
        tiff.fail(fmt::format("page {} differs from the first in size, type or orientation", contents.pages.size()));
      }
      // To ImageJ, both are only a way to show the stored numbers.
      if (!description.starts_with("ImageJ=")) require_plain_greys(tiff);
      contents.pages.push_back(examine_page(tiff, file_bytes, contents));
    }
    more = TIFFLastDirectory(tiff.get()) == 0;
    if (more && TIFFReadDirectory(tiff.get()) == 0)
      tiff.fail(fmt::format("it is cut short after {} pages", contents.pages.size()));
  }
  // ImageJ writes a large stack with one directory, and the frames back to back.
  const Index claimed = layout.images;
  if (contents.pages.size() == 1 && claimed > 1 && contents.pages[0].dense >= 0) {
    const Index first = contents.pages[0].dense;
    if (claimed > (file_bytes - first) / info.frame_bytes())
      tiff.fail(fmt::format("it claims {} frames, but is cut short", claimed));
    for (Index i = 1; i < claimed; ++i) contents.pages.push_back({0, first + i * info.frame_bytes()});
  }
  info.size[2] = std::ssize(contents.pages);
  if (std::min(layout.times, layout.slices) > 1 && info.size[2] > std::max(layout.times, layout.slices)) {
    tiff.fail(fmt::format("its pages are {} times or series of {} slices each; save one of them alone", layout.times,
                          layout.slices));
  }
  const Index channels = layout.channels;
  if (channels > 1 && channels < info.size[2])
    tiff.fail(fmt::format("its pages are {} channels; save one of them alone", channels));
  info.only_channels = channels > 1 && channels == info.size[2];
  return contents;
}

/// It keeps no file open, so a series can have any length.
class TiffImage : public Image {
 public:
  TiffImage(Contents contents, const fs::path& path)
      : Image(contents.info, path), contents_(std::move(contents)), path_(path) {}

  void read(const Box& box, void* out) const override {
    for (Index z = box.z.begin; z < box.z.end; ++z) {
      const Box frame{box.x, box.y, {z, z + 1}};
      std::byte* target = static_cast<std::byte*>(out) + (z - box.z.begin) * frame.count() * bytes_of(info().type);
      const Page& page = contents_.pages[z];
      if (page.dense >= 0) {
        read_dense(File::open(path_), page.dense, info(), contents_.big_endian, frame, target);
      } else {
        decode(page, frame, target);
      }
    }
  }

  CellShape grain() const override {
    return contents_.scratch_bytes > 0 ? Image::grain() : CellShape{info().size[0], 1, 1};
  }
  Index scratch_bytes() const override { return contents_.scratch_bytes; }
  Index coded_rows() const override { return contents_.coded_rows; }
  std::vector<fs::path> files() const override { return {path_}; }

 private:
  /// Only the tiles or strips that the box meets.
  void decode(const Page& page, const Box& box, void* out) const {
    const Handle tiff(path_, true);
    if (TIFFSetSubDirectory(tiff.get(), page.directory) == 0) tiff.fail("a page cannot be read");
    const CellShape shape = cell_of(tiff, info());
    const Box cells = Tiling(box, shape).cells();
    const Index pixel = bytes_of(info().type);
    const Index bytes = shape.x * shape.y * pixel;
    std::vector<std::byte> buffer;
    for (Index row = cells.y.begin; row < cells.y.end; ++row) {
      for (Index column = cells.x.begin; column < cells.x.end; ++column) {
        const Box cell{Range{0, shape.x}.shifted(column * shape.x), Range{0, shape.y}.shifted(row * shape.y), box.z};
        const auto number = static_cast<std::uint32_t>(row * ceil_div(info().size[0], shape.x) + column);
        const bool in_place = cell.x == box.x && (cell.y & box.y) == cell.y;
        if (!in_place) buffer.resize(bytes);
        std::byte* to = in_place
                            ? static_cast<std::byte*>(out) + box.offset(box.x.begin, cell.y.begin, box.z.begin) * pixel
                            : buffer.data();
        const Index got =
            (TIFFIsTiled(tiff.get()) != 0 ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff.get(), number, to, bytes);
        if (got < (cell.y & info().box().y).size() * shape.x * pixel) tiff.fail("its pixels are damaged or cut short");
        if (!in_place) copy_overlap(cell, to, box, out, pixel);
      }
    }
  }

  Contents contents_;
  fs::path path_;
};

}  // namespace

std::unique_ptr<Image> open_tiff(const fs::path& path) { return std::make_unique<TiffImage>(examine(path), path); }

}  // namespace tomonest::io
