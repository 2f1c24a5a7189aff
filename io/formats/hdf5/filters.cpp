#include "io/formats/hdf5/filters.hpp"

#include <blosc.h>
#include <hdf5.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

extern "C" {
#include <lzf.h>
}

namespace tomonest::io::hdf {
namespace {

using Parameters = std::span<const unsigned>;
using Bytes = std::span<char>;

struct Damaged {};

void require(bool holds) {
  if (!holds) throw Damaged();
}

/// A chunk's stored bytes, taken from the front.
class Stored {
 public:
  explicit Stored(Bytes bytes) : rest_(bytes) {}

  Bytes rest() const { return rest_; }
  Bytes take(std::size_t count) {
    require(count <= rest_.size());
    const Bytes taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }
  std::size_t big_endian(std::size_t bytes) {
    std::size_t value = 0;
    for (const char byte : take(bytes)) value = value << 8U | static_cast<unsigned char>(byte);
    return value;
  }

 private:
  Bytes rest_;
};

/// The decoded bytes, in memory that HDF5 can take over.
struct Decoded {
  explicit Decoded(std::size_t bytes) : size(bytes) {
    require(bytes > 0 && bytes <= UINT32_MAX);  // the format's limit for a chunk
    memory.reset(static_cast<char*>(H5allocate_memory(bytes, false)));
    require(memory != nullptr);
  }
  Bytes part(std::size_t first, std::size_t most) const { return {memory.get() + first, std::min(most, size - first)}; }

  std::size_t size;
  std::unique_ptr<char, herr_t (*)(void*)> memory{nullptr, H5free_memory};
};

void inflate_lz4(Bytes from, Bytes to) {
  require(LZ4_decompress_safe(from.data(), to.data(), static_cast<int>(from.size()), static_cast<int>(to.size())) ==
          std::ssize(to));
}

void inflate_zstd(Bytes from, Bytes to) {
  require(ZSTD_decompress(to.data(), to.size(), from.data(), from.size()) == to.size());
}

/// The third parameter is the chunk's size. A checksum before the filter adds to it.
Decoded decode_lzf(Parameters parameters, Stored stored) {
  require(parameters.size() >= 3);
  Decoded out(parameters[2] + sizeof(std::uint32_t));
  out.size = lzf_decompress(stored.rest().data(), stored.rest().size(), out.memory.get(), out.size);
  require(out.size >= parameters[2]);
  return out;
}

Decoded decode_blosc(Parameters /*parameters*/, Stored stored) {
  std::size_t bytes = 0;
  require(blosc_cbuffer_validate(stored.rest().data(), stored.rest().size(), &bytes) == 0);
  Decoded out(bytes);
  require(blosc_decompress_ctx(stored.rest().data(), out.memory.get(), bytes, 1) == static_cast<std::int64_t>(bytes));
  return out;
}

Decoded decode_zstd(Parameters /*parameters*/, Stored stored) {
  Decoded out(ZSTD_getFrameContentSize(stored.rest().data(), stored.rest().size()));
  inflate_zstd(stored.rest(), out.part(0, out.size));
  return out;
}

/// The whole size, a block's size, and then each block after its stored size. One that did not shrink is stored as it
/// is.
Decoded decode_lz4(Parameters /*parameters*/, Stored stored) {
  Decoded out(stored.big_endian(8));
  const std::size_t block = stored.big_endian(4);
  require(block > 0);
  for (std::size_t at = 0; at < out.size; at += block) {
    const Bytes from = stored.take(stored.big_endian(4));
    const Bytes to = out.part(at, block);
    from.size() == to.size() ? static_cast<void>(std::memcpy(to.data(), from.data(), to.size()))
                             : inflate_lz4(from, to);
  }
  return out;
}

/// `planes` holds bit 0 of all values, then bit 1 of all, and so on.
void join_bit_planes(Bytes planes, std::size_t value_bytes, Bytes out) {
  const std::size_t plane_bytes = planes.size() / value_bytes / 8;
  for (std::size_t byte = 0; byte < value_bytes; ++byte) {
    for (std::size_t group = 0; group < plane_bytes; ++group) {
      std::uint64_t values = 0;
      for (std::size_t bit = 0; bit < 8; ++bit) {
        // Eight copies of the byte, of which the nth keeps bit n. Adding 0x7F then carries each into its top bit.
        const std::uint64_t copies =
            static_cast<unsigned char>(planes[(8 * byte + bit) * plane_bytes + group]) * 0x0101010101010101U;
        values |= (((copies & 0x8040201008040201U) + 0x7F7F7F7F7F7F7F7FU) & 0x8080808080808080U) >> (7 - bit);
      }
      for (std::size_t i = 0; i < 8; ++i)
        out[(8 * group + i) * value_bytes + byte] = static_cast<char>(values >> (8 * i));
    }
  }
}

/// The parameters are two of version, a value's bytes, a block's values, and the compression. Compressed blocks are
/// framed as LZ4's are. The last values that do not fill a group of eight are stored as they are.
Decoded decode_bitshuffle(Parameters parameters, Stored stored) {
  constexpr unsigned kLz4 = 2;
  constexpr unsigned kZstd = 3;
  constexpr std::size_t kUsualBlockBytes = 8192;
  const auto parameter = [&](std::size_t i) { return i < parameters.size() ? parameters[i] : 0; };
  const std::size_t group = std::size_t{8} * parameter(2);
  const unsigned compression = parameter(4);
  require(group > 0 && (compression == 0 || compression == kLz4 || compression == kZstd));
  Decoded out(compression != 0 ? stored.big_endian(8) : stored.rest().size());
  std::size_t block = compression != 0 ? stored.big_endian(4) : std::size_t{parameter(3)} * parameter(2);
  if (block == 0) block = kUsualBlockBytes / group * group;
  require(block > 0 && block % group == 0);

  const std::size_t grouped = out.size / group * group;
  std::vector<char> planes;
  for (std::size_t at = 0; at < grouped; at += block) {
    const Bytes to = out.part(at, std::min(block, grouped - at));
    planes.resize(to.size());
    if (compression != 0) (compression == kLz4 ? inflate_lz4 : inflate_zstd)(stored.take(stored.big_endian(4)), planes);
    join_bit_planes(compression != 0 ? Bytes(planes) : stored.take(to.size()), parameter(2), to);
  }
  std::ranges::copy(stored.take(out.size - grouped), out.memory.get() + grouped);
  return out;
}

/// As HDF5 calls a filter. 0 is failure.
template <Decoded kDecode(Parameters, Stored)>
std::size_t filter(unsigned flags, std::size_t count, const unsigned* parameters, std::size_t bytes, std::size_t* room,
                   void** buffer) {
  try {
    require((flags & H5Z_FLAG_REVERSE) != 0);
    Decoded out = kDecode({parameters, count}, Stored({static_cast<char*>(*buffer), bytes}));
    H5free_memory(*buffer);
    *buffer = out.memory.release();
    return *room = out.size;
  } catch (...) {
    return 0;
  }
}

}  // namespace

void register_filters() {
  const auto add = [](H5Z_filter_t number, const char* name, H5Z_func_t decode) {
    const H5Z_class2_t about{
        .version = H5Z_CLASS_T_VERS, .id = number, .decoder_present = 1, .name = name, .filter = decode};
    H5Zregister(&about);
  };
  add(32000, "lzf", filter<decode_lzf>);
  add(32001, "blosc", filter<decode_blosc>);
  add(32004, "lz4", filter<decode_lz4>);
  add(32008, "bitshuffle", filter<decode_bitshuffle>);
  add(32015, "zstd", filter<decode_zstd>);
}

}  // namespace tomonest::io::hdf
