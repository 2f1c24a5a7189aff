#include "io/formats/zarr/codecs.hpp"

#include <blosc.h>
#include <libdeflate.h>
#include <lz4.h>
#include <zstd.h>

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

}  // namespace tomonest::io::zarr
