#include "io/formats/zarr/codecs.hpp"

#include <blosc.h>
#include <libdeflate.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <memory>

namespace tomonest::io::zarr {
namespace {

/// None of our libraries has it.
std::uint32_t crc32c(std::string_view bytes) {
  static constexpr auto kTable = [] {
    constexpr std::uint32_t kCastagnoli = 0x82F63B78;
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
      std::uint32_t& rest = table[byte] = byte;
      for (int bit = 0; bit < 8; ++bit) rest = (rest >> 1U) ^ ((rest & 1U) * kCastagnoli);
    }
    return table;
  }();
  std::uint32_t rest = UINT32_MAX;
  for (const unsigned char byte : bytes) rest = (rest >> 8U) ^ kTable[(rest ^ byte) & 0xFFU];
  return ~rest;
}

bool inflate(bool gzip, std::string_view stored, std::span<std::byte> out) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  const auto decompress = gzip ? libdeflate_gzip_decompress : libdeflate_zlib_decompress;
  return decompress(inflater.get(), stored.data(), stored.size(), out.data(), out.size(), nullptr) ==
         LIBDEFLATE_SUCCESS;
}

/// Of a Blosc frame that is not compressed. The chunk follows it.
struct PlainHeader {
  std::uint8_t version = BLOSC_VERSION_FORMAT;
  std::uint8_t codec_version = BLOSC_LZ4_VERSION_FORMAT;
  std::uint8_t flags = BLOSC_DOSHUFFLE | BLOSC_MEMCPYED | BLOSC_LZ4_FORMAT << 5;
  std::uint8_t value_bytes = 0;
  std::uint32_t chunk_bytes = 0, block_bytes = 0, frame_bytes = 0;
};
static_assert(sizeof(PlainHeader) == BLOSC_MAX_OVERHEAD);

}  // namespace

bool decode(const Codecs& codecs, std::string_view stored, std::span<std::byte> out) {
  constexpr std::size_t kWord = sizeof(std::uint32_t);
  if (codecs.checksum) {
    if (stored.size() < kWord) return false;
    const char* stated = &stored[stored.size() - kWord];
    stored.remove_suffix(kWord);
    const std::uint32_t found = crc32c(stored);
    if (std::memcmp(&found, stated, kWord) != 0) return false;
  }
  switch (codecs.compression) {
    case Compression::none: break;
    case Compression::blosc: {
      std::size_t bytes = 0;
      return blosc_cbuffer_validate(stored.data(), stored.size(), &bytes) == 0 &&
             blosc_decompress_ctx(stored.data(), out.data(), out.size(), 1) == std::ssize(out);
    }
    case Compression::gzip: return inflate(true, stored, out);
    case Compression::zlib: return inflate(false, stored, out);
    case Compression::zstd: return ZSTD_decompress(out.data(), out.size(), stored.data(), stored.size()) == out.size();
    // The block follows a word that holds its plain size.
    case Compression::lz4:
      return stored.size() > kWord && LZ4_decompress_safe(&stored[kWord], reinterpret_cast<char*>(out.data()),
                                                          static_cast<int>(stored.size() - kWord),
                                                          static_cast<int>(out.size())) == std::ssize(out);
  }
  if (stored.size() != out.size()) return false;
  std::memcpy(out.data(), stored.data(), out.size());
  return true;
}

ChunkEncoder::ChunkEncoder(std::size_t chunk_bytes, std::size_t value_bytes)
    : chunk_bytes_(chunk_bytes),
      frame_bytes_(sizeof(PlainHeader) + chunk_bytes),
      value_bytes_(value_bytes),
      frames_(std::make_unique_for_overwrite<std::byte[]>(2 * frame_bytes_)) {}

std::span<std::byte> ChunkEncoder::chunk() const { return {&frames_[sizeof(PlainHeader)], chunk_bytes_}; }

/// Noise shrinks by only a seventh, and that takes longer than all else in writing it. So a chunk is compressed only if
/// a sample of it shrinks by a quarter.
std::span<const std::byte> ChunkEncoder::frame() const {
  constexpr std::size_t kParts = 16;
  const std::span sample = chunk().subspan(chunk_bytes_ / 2, chunk_bytes_ / kParts);
  return 4 * compressed(sample).size() <= 3 * sample.size() ? compressed(chunk()) : plain();
}

std::span<const std::byte> ChunkEncoder::compressed(std::span<const std::byte> values) const {
  std::byte* frame = &frames_[frame_bytes_];
  const int bytes = blosc_compress_ctx(kBloscLevel, BLOSC_SHUFFLE, value_bytes_, values.size(), values.data(), frame,
                                       frame_bytes_, "lz4", 0, 1);
  return {frame, static_cast<std::size_t>(std::max(bytes, 0))};
}

/// Blosc would copy the chunk to make this.
std::span<const std::byte> ChunkEncoder::plain() const {
  const PlainHeader header{.value_bytes = static_cast<std::uint8_t>(value_bytes_),
                           .chunk_bytes = static_cast<std::uint32_t>(chunk_bytes_),
                           .block_bytes = static_cast<std::uint32_t>(chunk_bytes_),
                           .frame_bytes = static_cast<std::uint32_t>(frame_bytes_)};
  std::memcpy(frames_.get(), &header, sizeof(header));
  return {frames_.get(), frame_bytes_};
}

}  // namespace tomonest::io::zarr
