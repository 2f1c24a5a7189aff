// MRC, as electron microscopes write it. The header is read here, because old files lack the stamps that libraries ask
// for.
#include "io/formats/mrc.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "io/file.hpp"
#include "io/image/recoded.hpp"
#include "reconstruction/error.hpp"

namespace tomonest::io {
namespace {

// The places of the header's 32-bit words.
constexpr int kMode = 3;
constexpr int kSamples = 7;
constexpr int kCellAngstroms = 10;
constexpr int kAxisOrder = 16;
constexpr int kExtendedBytes = 23;
constexpr int kImodStamp = 38;
constexpr int kImodFlags = 39;
constexpr int kMapStamp = 52;
/// "IMOD", read as a number.
constexpr std::int32_t kImod = 1146047817;
constexpr double kMmInAngstrom = 1e-7;

using Words = std::array<std::int32_t, kMrcHeaderBytes / 4>;

/// IEEE 754's binary16.
float from_half(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  const float size = exponent == 31  ? NAN
                     : exponent == 0 ? std::ldexp(fraction, -24)
                                     : std::ldexp(1024 + fraction, exponent - 25);
  return bits >> 15 != 0 ? -size : size;
}

/// A cell is meaningless without the stamp, and one of 1 angstrom a pixel stands for none.
std::optional<Vec3> spacing_of(const Words& words, std::string_view bytes) {
  Vec3 spacing{1, 1, 1};
  for (int axis = 0; axis < 2; ++axis) {
    const double angstroms =
        std::bit_cast<float>(words[kCellAngstroms + axis]) / static_cast<double>(words[kSamples + axis]);
    if (bytes.substr(std::size_t{4} * kMapStamp, 3) != "MAP" || !(angstroms > 0 && angstroms < 1e12) || angstroms == 1)
      return std::nullopt;
    spacing[axis] = kMmInAngstrom * angstroms;
  }
  spacing.z = spacing.x;
  return spacing;
}

}  // namespace

MrcHeader parse_mrc(std::string_view bytes, const fs::path& path) {
  const auto fail = [&](const std::string& message) { return InputError(path.string() + ": " + message); };
  if (std::ssize(bytes) < kMrcHeaderBytes) throw fail("it is shorter than an MRC header; is it cut short?");
  Words words{};
  std::memcpy(words.data(), bytes.data(), kMrcHeaderBytes);
  // No width within the limit is one in the other byte order too.
  const bool big_endian = words[0] != 0 && (words[0] & 0xFFFF) == 0;
  if (big_endian) swap_bytes(PixelType::int32, words.data(), std::ssize(words));

  MrcHeader header{
      .info = {.format = "MRC", .size = {words[0], words[1], words[2]}, .spacing = spacing_of(words, bytes)},
      .payload = {.path = path, .offset = kMrcHeaderBytes + words[kExtendedBytes], .big_endian = big_endian},
      .half_floats = words[kMode] == 12};
  require_within_limits(header.info, path);
  switch (words[kMode]) {
    // IMOD's bytes are unsigned, unless its flag says otherwise.
    case 0:
      header.info.type =
          words[kImodStamp] == kImod && (words[kImodFlags] & 1) == 0 ? PixelType::uint8 : PixelType::int8;
      break;
    case 1: header.info.type = PixelType::int16; break;
    case 2: header.info.type = PixelType::float32; break;
    case 6:
    case 12: header.info.type = PixelType::uint16; break;
    default: throw fail(fmt::format("its mode is {}, and only 0, 1, 2, 6 and 12 can be read", words[kMode]));
  }
  if (words[kExtendedBytes] < 0) throw fail("its extended header has a negative size");
  const std::array order{words[kAxisOrder], words[kAxisOrder + 1], words[kAxisOrder + 2]};
  if (order != std::array{1, 2, 3} && order != std::array{0, 0, 0})
    throw fail(fmt::format("its axes are in the order {}, and only 1, 2, 3 can be read", fmt::join(order, ", ")));
  return header;
}

std::unique_ptr<Image> open_mrc(const fs::path& path) {
  MrcHeader header = parse_mrc(File::open(path).read_some(0, kMrcHeaderBytes), path);
  std::unique_ptr<Image> image = open_payload(header.info, header.payload, path);
  if (!header.half_floats) return image;
  header.info.type = PixelType::float32;
  return with_values(std::move(image), header.info,
                     [](double bits) { return from_half(static_cast<std::uint16_t>(bits)); });
}

}  // namespace tomonest::io
