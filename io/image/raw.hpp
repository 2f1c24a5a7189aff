#pragma once

#include "io/image/image.hpp"

namespace tomonest::io {

/// Where dense pixels lie in a file.
struct Payload {
  fs::path path;
  /// Negative if the pixels are the file's last bytes.
  Index offset = 0;
  bool big_endian = false;
  /// zlib or gzip data starts at `offset`, and the pixels `inflated_offset` into what it holds.
  bool compressed = false;
  Index inflated_offset = 0;
  /// If not, plain pixels are opened again for each read.
  bool stays_open = true;
};

/// Throws if the file holds less than `info` claims. Compressed pixels are inflated to a temporary file on first use.
/// `header` is the file that the user named.
std::unique_ptr<Image> open_payload(ImageInfo info, const Payload& payload, const fs::path& header);

/// Reads `box` of dense frames. `frame_offset` is where the box's first frame starts.
void read_dense(const File& file, Index frame_offset, const ImageInfo& info, bool big_endian, const Box& box,
                void* out);

/// Turns big-endian pixels into this machine's.
void swap_bytes(PixelType type, void* pixels, Index count);

/// Headerless files, as a config describes them.
struct RawFormat {
  Index columns = 0;
  Index rows = 0;
  PixelType type = PixelType::uint16;
  bool big_endian = false;
  Index header_bytes = 0;
};

/// The file holds a whole number of frames after its header.
std::unique_ptr<Image> open_raw(const fs::path& path, const RawFormat& format);

}  // namespace tomonest::io
