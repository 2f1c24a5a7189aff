// MRC, as electron microscopes write it. The header is read here, because old files lack the stamps that libraries ask
// for.
#include "io/formats/mrc.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "io/file.hpp"
#include "io/image/adapters.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace {

// The places of the header's 32-bit words.
constexpr int kMode = 3;
constexpr int kSamples = 7;
constexpr int kCellAngstroms = 10;
constexpr int kAxisOrder = 16;
constexpr int kMinimum = 19;
constexpr int kMaximum = 20;
constexpr int kExtendedBytes = 23;
constexpr int kExtendedType = 26;
constexpr int kVersion = 27;
constexpr int kImodStamp = 38;
constexpr int kImodFlags = 39;
constexpr int kMapStamp = 52;
/// "IMOD", read as a number.
constexpr std::int32_t kImod = 1146047817;
constexpr double kMmInAngstrom = 1e-7;
/// The year, and a digit for the revision.
constexpr Range kVersionsSince2014{20140, 21000};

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
  const auto along = [&](int axis) {
    const double angstroms =
        std::bit_cast<float>(words[kCellAngstroms + axis]) / static_cast<double>(words[kSamples + axis]);
    return angstroms > 0 && angstroms < 1e12 ? std::optional(kMmInAngstrom * angstroms) : std::nullopt;
  };
  const std::optional<double> x = along(0);
  const std::optional<double> y = along(1);
  if (bytes.substr(std::size_t{4} * kMapStamp, 3) != "MAP" || !x || !y) return std::nullopt;
  const Vec3 spacing{*x, *y, along(2).value_or(*x)};
  return spacing == Vec3{kMmInAngstrom, kMmInAngstrom, kMmInAngstrom} ? std::nullopt : std::optional(spacing);
}

/// Bytes are signed since MRC2014, and were mostly unsigned before it.
void read_sign_of_bytes(const Words& words, MrcHeader& header) {
  const auto least = std::bit_cast<float>(words[kMinimum]);
  const auto most = std::bit_cast<float>(words[kMaximum]);
  header.info.type = PixelType::uint8;
  if (words[kImodStamp] == kImod) {
    if ((words[kImodFlags] & 1) != 0) header.coding = MrcCoding::less_128;
  } else if (least >= 0 && most > INT8_MAX) {
    return;
  } else if ((least < 0 && most >= least) || kVersionsSince2014.contains(words[kVersion])) {
    header.info.type = PixelType::int8;
  } else {
    header.coding = MrcCoding::unknown_sign;
  }
}

/// MRC's rows start at the bottom. FEI's start at the top until IMOD rewrites them, and IMOD marks such rows by an axis
/// of -2.
bool starts_at_the_top(const Words& words, std::string_view bytes) {
  const bool from_fei = bytes.substr(std::size_t{4} * kExtendedType, 3) == "FEI" && words[kImodStamp] != kImod;
  return from_fei || words[kAxisOrder + 1] == -2;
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
      .coding = words[kMode] == 12 ? MrcCoding::half_floats : MrcCoding::plain};
  header.info.orientation.flip_rows = starts_at_the_top(words, bytes);
  require_within_limits(header.info, path);
  switch (words[kMode]) {
    case 0: read_sign_of_bytes(words, header); break;
    case 1: header.info.type = PixelType::int16; break;
    case 2: header.info.type = PixelType::float32; break;
    case 6:
    case 12: header.info.type = PixelType::uint16; break;
    default: throw fail(fmt::format("its mode is {}, and only 0, 1, 2, 6 and 12 can be read", words[kMode]));
  }
  if (words[kExtendedBytes] < 0) throw fail("its extended header has a negative size");
  const std::array order{words[kAxisOrder], words[kAxisOrder + 1], words[kAxisOrder + 2]};
  if (order != std::array{1, 2, 3} && order != std::array{1, -2, 3} && order != std::array{0, 0, 0})
    throw fail(fmt::format("its axes are in the order {}, and only 1, 2, 3 can be read", fmt::join(order, ", ")));
  return header;
}

std::unique_ptr<Image> open_mrc(const fs::path& path) {
  MrcHeader header = parse_mrc(File::open(path).read_some(0, kMrcHeaderBytes), path);
  std::unique_ptr<Image> image = open_payload(header.info, header.payload, path);
  switch (header.coding) {
    case MrcCoding::plain: break;
    case MrcCoding::half_floats:
      header.info.type = PixelType::float32;
      return with_values(std::move(image), header.info,
                         [](double bits) { return from_half(static_cast<std::uint16_t>(bits)); });
    case MrcCoding::less_128:
      return with_values(std::move(image), header.info, [](double byte) { return static_cast<int>(byte) ^ 128; });
    case MrcCoding::unknown_sign:
      return with_values(std::move(image), header.info, [path](double byte) {
        if (byte <= INT8_MAX) return byte;
        throw InputError(path.string() +
                         ": its header does not tell whether its bytes are signed; set its minimum and maximum, or "
                         "save it with 16 bits");
      });
  }
  return image;
}

}  // namespace tomonest::io
