#include <tiff.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/formats/tiff_description.hpp"
#include "io/guard/guard.hpp"
#include "io/image/dense_writer.hpp"
#include "io/image/slice_writer.hpp"

namespace tomonest::io {
namespace {

void append(std::string& bytes, std::uint64_t value, Index size) {
  for (Index i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
}

/// A fraction of two 32-bit numbers, numerator in the low half.
std::uint64_t rational(double value) {
  constexpr double kMost = 4e9;
  const double denominator = std::clamp(std::floor(kMost / std::max(value, 1.0)), 1.0, 1e9);
  const double numerator = std::clamp(std::round(value * denominator), 1.0, kMost);
  return static_cast<std::uint64_t>(numerator) | static_cast<std::uint64_t>(denominator) << 32U;
}

int sample_format(PixelType type) {
  if (!is_integer(type)) return SAMPLEFORMAT_IEEEFP;
  const bool is_signed = type == PixelType::int8 || type == PixelType::int16 || type == PixelType::int32;
  return is_signed ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
}

/// A TIFF is `head`, the frames' pixels back to back, and `tail`. ImageJ stores stacks so, and it gives every pixel a
/// place before any is known, which libtiff cannot.
struct TiffEnds {
  std::string head, tail;
};

/// It is a BigTIFF if it must be.
TiffEnds tiff_ends(const ImageInfo& info, Range frames) {
  constexpr Index kEntries = 14;
  // Offsets of 32 bits must reach the pixels, a directory for each frame, and the description.
  constexpr Index kMostDirectoryBytes = 256;
  const bool big = (info.frame_bytes() + kMostDirectoryBytes) * frames.size() > 4 * kGiB - kMiB;
  const Index word = big ? 8 : 4;
  const Index directory_bytes = (big ? 8 : 2) + kEntries * (4 + 2 * word) + word;
  const std::string description = imagej_description(info, frames.begin, frames.size()) + '\0';
  const Vec3 spacing = info.spacing_or_one();
  const std::array resolution{rational(1 / spacing.x), rational(1 / spacing.y)};
  const Index resolution_at = 2 * word + directory_bytes;
  const Index description_at = resolution_at + 16;
  const Index pixels_at = round_up(description_at + std::ssize(description), 16);
  const Index pixels_end = pixels_at + frames.size() * info.frame_bytes();
  const Index tail_at = round_up(pixels_end, 2);

  const auto add_directory = [&](std::string& bytes, Index frame) {
    const auto entry = [&](int tag, int type, std::uint64_t value, Index count = 1) {
      append(bytes, tag, 2);
      append(bytes, type, 2);
      append(bytes, count, word);
      append(bytes, value, word);
    };
    const int offset_type = big ? TIFF_LONG8 : TIFF_LONG;
    append(bytes, kEntries, big ? 8 : 2);
    entry(TIFFTAG_IMAGEWIDTH, TIFF_LONG, info.size[0]);
    entry(TIFFTAG_IMAGELENGTH, TIFF_LONG, info.size[1]);
    entry(TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, 8 * bytes_of(info.type));
    entry(TIFFTAG_COMPRESSION, TIFF_SHORT, COMPRESSION_NONE);
    entry(TIFFTAG_PHOTOMETRIC, TIFF_SHORT, PHOTOMETRIC_MINISBLACK);
    entry(TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, frame == 0 ? description_at : 0,
          frame == 0 ? std::ssize(description) : 1);
    entry(TIFFTAG_STRIPOFFSETS, offset_type, pixels_at + frame * info.frame_bytes());
    entry(TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, 1);
    entry(TIFFTAG_ROWSPERSTRIP, TIFF_LONG, info.size[1]);
    entry(TIFFTAG_STRIPBYTECOUNTS, offset_type, info.frame_bytes());
    entry(TIFFTAG_XRESOLUTION, TIFF_RATIONAL, big ? resolution[0] : resolution_at);
    entry(TIFFTAG_YRESOLUTION, TIFF_RATIONAL, big ? resolution[1] : resolution_at + 8);
    entry(TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, RESUNIT_NONE);
    entry(TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, sample_format(info.type));
    append(bytes, frame + 1 < frames.size() ? tail_at + frame * directory_bytes : 0, word);
  };

  TiffEnds ends{"II", std::string(frames.size() > 1 ? tail_at - pixels_end : 0, '\0')};
  append(ends.head, big ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC, 2);
  if (big) append(ends.head, word, 4);
  append(ends.head, 2 * word, word);
  add_directory(ends.head, 0);
  for (const std::uint64_t fraction : resolution) append(ends.head, fraction, 8);
  ends.head += description;
  ends.head.resize(pixels_at);
  for (Index frame = 1; frame < frames.size(); ++frame) add_directory(ends.tail, frame);
  return ends;
}

class TiffSliceWriter : public SliceWriter {
 public:
  using SliceWriter::SliceWriter;

  void write(const Box& box, const void* pixels) override {
    const TiffEnds ends = tiff_ends(info(), box.z);
    const File file = File::create(path_of(box.z.begin));
    file.write(0, ends.head);
    file.write(std::ssize(ends.head), pixels, info().frame_bytes());
    file.sync();
  }

 private:
  bool is_whole(Index z) const override {
    return Stamp::of(path_of(z)).bytes == std::ssize(tiff_ends(info(), {z, z + 1}).head) + info().frame_bytes();
  }
};

}  // namespace

std::unique_ptr<Writer> write_tiff(const fs::path& path, const ImageInfo& info, const fs::path& /*work_folder*/) {
  TiffEnds ends = tiff_ends(info, info.box().z);
  return std::make_unique<DenseWriter>(path, info, std::move(ends.head), std::move(ends.tail));
}

std::unique_ptr<Writer> write_tiff_slices(const fs::path& path, const ImageInfo& info,
                                          const fs::path& /*work_folder*/) {
  return std::make_unique<TiffSliceWriter>(path, info);
}

}  // namespace tomonest::io
