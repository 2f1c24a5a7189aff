#pragma once

#include <span>
#include <string_view>

namespace tomonest::io::zarr {

enum class Compression { none, blosc, gzip, zlib, zstd, lz4 };

/// What was done to a chunk's bytes.
struct Codecs {
  Compression compression = Compression::none;
  /// A CRC-32C follows the compressed bytes.
  bool checksum = false;
};

/// False unless `stored` is sound, and fills `out` exactly.
bool decode(const Codecs& codecs, std::string_view stored, std::span<std::byte> out);

}  // namespace tomonest::io::zarr
