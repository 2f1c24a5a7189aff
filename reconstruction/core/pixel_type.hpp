#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "reconstruction/core/index.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest {

enum class PixelType { uint8, int8, uint16, int16, uint32, int32, float32, float64 };
constexpr auto names_of(PixelType) {
  return std::array{"uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"};
}

/// Calls `function` with a zero of the C++ type that `type` stands for.
template <class Function>
auto visit_type(PixelType type, const Function& function) {
  switch (type) {
    case PixelType::uint8: return function(std::uint8_t{});
    case PixelType::int8: return function(std::int8_t{});
    case PixelType::uint16: return function(std::uint16_t{});
    case PixelType::int16: return function(std::int16_t{});
    case PixelType::uint32: return function(std::uint32_t{});
    case PixelType::int32: return function(std::int32_t{});
    case PixelType::float64: return function(double{});
    case PixelType::float32: break;
  }
  return function(float{});
}

inline Index bytes_of(PixelType type) {
  return visit_type(type, [](auto zero) { return Index{sizeof(zero)}; });
}

inline bool is_integer(PixelType type) { return type != PixelType::float32 && type != PixelType::float64; }

/// The value under which a count of `type` has overflowed into its sign bit. No detector's offset goes that low.
inline float wrapped_below(PixelType type) {
  const auto lowest =
      visit_type(type, [](auto zero) { return static_cast<double>(std::numeric_limits<decltype(zero)>::lowest()); });
  return is_integer(type) && lowest < 0 ? static_cast<float>(lowest / 8) : -std::numeric_limits<float>::infinity();
}

/// Pixels in their stored type, which either device reads as floats. So no kernel needs a copy for each type.
struct StoredPixels {
  const void* first = nullptr;
  PixelType type = PixelType::float32;

  TOMONEST_HOST_DEVICE float operator[](Index i) const {
    // Nearly all scans have one of these two.
    if (type == PixelType::uint16) return as<std::uint16_t>(i);
    if (type == PixelType::float32) return as<float>(i);
    if (type == PixelType::uint8) return as<std::uint8_t>(i);
    if (type == PixelType::int8) return as<std::int8_t>(i);
    if (type == PixelType::int16) return as<std::int16_t>(i);
    if (type == PixelType::uint32) return as<std::uint32_t>(i);
    return type == PixelType::int32 ? as<std::int32_t>(i) : as<double>(i);
  }
  /// On the host, in a loop that the compiler vectorises.
  void read(Range pixels, float* out) const;

 private:
  template <class Pixel>
  TOMONEST_HOST_DEVICE float as(Index i) const {
    return static_cast<float>(static_cast<const Pixel*>(first)[i]);
  }
};

}  // namespace tomonest
