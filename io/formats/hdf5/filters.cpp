#include "io/formats/hdf5/filters.hpp"

#include <blosc.h>
#include <hdf5.h>
#include <libdeflate.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <array>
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

void require(bool holds) {
  if (!holds) throw Damaged();
}

/// A chunk's stored bytes, taken from the front.
class Stored {
 public:
  explicit Stored(Bytes bytes) : rest_(bytes) {}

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

/// Up to `most` bytes from `first` on.
Bytes part(Bytes bytes, std::size_t first, std::size_t most) {
  return bytes.subspan(first, std::min(most, bytes.size() - first));
}

Bytes room_for(std::size_t bytes, const Allocate& allocate) {
  require(bytes > 0 && bytes <= UINT32_MAX);  // the format's limit for a chunk
  return allocate(bytes).first(bytes);
}

void inflate_lz4(Bytes from, Bytes to) {
  require(LZ4_decompress_safe(from.data(), to.data(), static_cast<int>(from.size()), static_cast<int>(to.size())) ==
          std::ssize(to));
}

void inflate_zstd(Bytes from, Bytes to) {
  require(ZSTD_decompress(to.data(), to.size(), from.data(), from.size()) == to.size());
}

Bytes decode_deflate(Parameters /*parameters*/, Bytes stored, const Allocate& allocate) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  const Bytes out = allocate(0);
  std::size_t bytes = 0;
  require(libdeflate_zlib_decompress(inflater.get(), stored.data(), stored.size(), out.data(), out.size(), &bytes) ==
          LIBDEFLATE_SUCCESS);
  return out.first(bytes);
}

/// `planes` holds the first byte of all values, then the second of all, and so on.
template <std::size_t kValueBytes>
void join_byte_planes(const char* __restrict planes, std::size_t values, char* __restrict out) {
  for (std::size_t i = 0; i < values; ++i) {
    for (std::size_t byte = 0; byte < kValueBytes; ++byte) out[i * kValueBytes + byte] = planes[byte * values + i];
  }
}

/// The parameter is a value's bytes. Bytes that do not fill a value are stored as they are.
Bytes decode_shuffle(Parameters parameters, Bytes stored, const Allocate& allocate) {
  require(!parameters.empty());
  const std::size_t size = parameters[0];
  if (size == 1) return stored;
  require(size == 2 || size == 4 || size == 8);
  const Bytes out = room_for(stored.size(), allocate);
  const std::size_t values = stored.size() / size;
  (size == 2   ? join_byte_planes<2>
   : size == 4 ? join_byte_planes<4>
               : join_byte_planes<8>)(stored.data(), values, out.data());
  std::ranges::copy(stored.subspan(values * size), out.data() + values * size);
  return out;
}

/// The last four bytes are two sums, modulo 65535 and each little-endian, over big-endian words of 16 bits.
Bytes check_fletcher(Parameters /*parameters*/, Bytes stored, const Allocate& /*allocate*/) {
  constexpr std::uint64_t kModulus = 65535;
  require(stored.size() >= 4);
  const Bytes data = stored.first(stored.size() - 4);
  const auto byte = [](Bytes bytes, std::size_t i) {
    return i < bytes.size() ? static_cast<unsigned char>(bytes[i]) : 0U;
  };
  std::uint64_t sum = 0;
  std::uint64_t sum_of_sums = 0;
  for (std::size_t first = 0; first < data.size(); first += 2 * kModulus) {
    const Bytes words = part(data, first, 2 * kModulus);
    for (std::size_t i = 0; i < words.size(); i += 2) {
      sum += byte(words, i) << 8U | byte(words, i + 1);
      sum_of_sums += sum;
    }
    sum %= kModulus;
    sum_of_sums %= kModulus;
  }
  const auto stated = [&](std::size_t at) {
    return (byte(stored.last(4), at) | byte(stored.last(4), at + 1) << 8U) % kModulus;
  };
  require(stated(0) == sum && stated(2) == sum_of_sums);
  return data;
}

/// The third parameter is the chunk's size. A checksum before the filter adds to it.
Bytes decode_lzf(Parameters parameters, Bytes stored, const Allocate& allocate) {
  require(parameters.size() >= 3);
  const Bytes out = room_for(parameters[2] + sizeof(std::uint32_t), allocate);
  const std::size_t bytes = lzf_decompress(stored.data(), stored.size(), out.data(), out.size());
  require(bytes >= parameters[2]);
  return out.first(bytes);
}

Bytes decode_blosc(Parameters /*parameters*/, Bytes stored, const Allocate& allocate) {
  std::size_t bytes = 0;
  require(blosc_cbuffer_validate(stored.data(), stored.size(), &bytes) == 0);
  const Bytes out = room_for(bytes, allocate);
  require(blosc_decompress_ctx(stored.data(), out.data(), bytes, 1) == std::ssize(out));
  return out;
}

Bytes decode_zstd(Parameters /*parameters*/, Bytes stored, const Allocate& allocate) {
  const Bytes out = room_for(ZSTD_getFrameContentSize(stored.data(), stored.size()), allocate);
  inflate_zstd(stored, out);
  return out;
}

/// The whole size, a block's size, and then each block after its stored size. One that did not shrink is stored as it
/// is.
Bytes decode_lz4(Parameters /*parameters*/, Bytes bytes, const Allocate& allocate) {
  Stored stored(bytes);
  const Bytes out = room_for(stored.big_endian(8), allocate);
  const std::size_t block = stored.big_endian(4);
  require(block > 0);
  for (std::size_t at = 0; at < out.size(); at += block) {
    const Bytes from = stored.take(stored.big_endian(4));
    const Bytes to = part(out, at, block);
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
Bytes decode_bitshuffle(Parameters parameters, Bytes bytes, const Allocate& allocate) {
  Stored stored(bytes);
  constexpr unsigned kLz4 = 2;
  constexpr unsigned kZstd = 3;
  constexpr std::size_t kUsualBlockBytes = 8192;
  const auto parameter = [&](std::size_t i) { return i < parameters.size() ? parameters[i] : 0; };
  const std::size_t group = std::size_t{8} * parameter(2);
  const unsigned compression = parameter(4);
  require(group > 0 && (compression == 0 || compression == kLz4 || compression == kZstd));
  const Bytes out = room_for(compression != 0 ? stored.big_endian(8) : bytes.size(), allocate);
  std::size_t block = compression != 0 ? stored.big_endian(4) : std::size_t{parameter(3)} * parameter(2);
  if (block == 0) block = kUsualBlockBytes / group * group;
  require(block > 0 && block % group == 0);

  const std::size_t grouped = out.size() / group * group;
  std::vector<char> planes;
  for (std::size_t at = 0; at < grouped; at += block) {
    const Bytes to = part(out, at, std::min(block, grouped - at));
    planes.resize(to.size());
    if (compression != 0) (compression == kLz4 ? inflate_lz4 : inflate_zstd)(stored.take(stored.big_endian(4)), planes);
    join_bit_planes(compression != 0 ? Bytes(planes) : stored.take(to.size()), parameter(2), to);
  }
  std::ranges::copy(stored.take(out.size() - grouped), out.data() + grouped);
  return out;
}

/// As HDF5 calls a filter. 0 is failure.
template <Decoder kDecode>
std::size_t filter(unsigned flags, std::size_t count, const unsigned* parameters, std::size_t bytes, std::size_t* room,
                   void** buffer) {
  try {
    require((flags & H5Z_FLAG_REVERSE) != 0);
    std::unique_ptr<char, herr_t (*)(void*)> memory{nullptr, H5free_memory};
    const auto allocate = [&](std::size_t size) {
      memory.reset(static_cast<char*>(H5allocate_memory(size, false)));
      require(memory != nullptr);
      return Bytes(memory.get(), size);
    };
    const Bytes out = kDecode({parameters, count}, {static_cast<char*>(*buffer), bytes}, allocate);
    H5free_memory(*buffer);
    *buffer = memory.release();
    return *room = out.size();
  } catch (...) {
    return 0;
  }
}

struct Plugin {
  H5Z_filter_t number;
  const char* name;
  Decoder decode;
  H5Z_func_t for_library;
};

template <Decoder kDecode>
constexpr Plugin plugin(H5Z_filter_t number, const char* name) {
  return {.number = number, .name = name, .decode = kDecode, .for_library = filter<kDecode>};
}

constexpr std::array kPlugins{plugin<decode_lzf>(32000, "lzf"), plugin<decode_blosc>(32001, "blosc"),
                              plugin<decode_lz4>(32004, "lz4"), plugin<decode_bitshuffle>(32008, "bitshuffle"),
                              plugin<decode_zstd>(32015, "zstd")};

}  // namespace

Decoder decoder_of(int filter) {
  if (filter == H5Z_FILTER_DEFLATE) return decode_deflate;
  if (filter == H5Z_FILTER_SHUFFLE) return decode_shuffle;
  if (filter == H5Z_FILTER_FLETCHER32) return check_fletcher;
  const auto* found =
      std::find_if(kPlugins.begin(), kPlugins.end(), [&](const Plugin& each) { return each.number == filter; });
  return found != kPlugins.end() ? found->decode : nullptr;
}

void register_filters() {
  for (const Plugin& each : kPlugins) {
    const H5Z_class2_t about{.version = H5Z_CLASS_T_VERS,
                             .id = each.number,
                             .decoder_present = 1,
                             .name = each.name,
                             .filter = each.for_library};
    H5Zregister(&about);
  }
}

}  // namespace tomonest::io::hdf
