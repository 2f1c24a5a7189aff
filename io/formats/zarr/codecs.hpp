#pragma once

#include <memory>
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

/// The last bits of noisy voxels do not compress, so level 5 takes longer and saves only 2%.
inline constexpr int kBloscLevel = 1;

/// Room for a chunk, and for the Blosc frame that stores it.
class ChunkEncoder {
 public:
  ChunkEncoder(std::size_t chunk_bytes, std::size_t value_bytes);

  std::span<std::byte> chunk() const;
  /// Of what `chunk` holds. It is empty if Blosc fails.
  std::span<const std::byte> frame() const;

 private:
  std::span<const std::byte> compressed(std::span<const std::byte> values) const;
  std::span<const std::byte> plain() const;

  std::size_t chunk_bytes_, frame_bytes_, value_bytes_;
  /// The plain frame, and then the compressed one. Two blocks of this size would go back to the system after each use,
  /// and one stays with the thread.
  std::unique_ptr<std::byte[]> frames_;
};

}  // namespace tomonest::io::zarr
