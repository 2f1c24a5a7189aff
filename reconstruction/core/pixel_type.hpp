#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "reconstruction/core/index.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest {

enum class PixelType { uint8, int8, uint16, int16, uint32, int32, float32, float64 };

template <>
struct Names<PixelType> {
  static constexpr std::array kAll{"uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"};
};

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

inline void convert_to_float(PixelType type, const void* pixels, Index count, float* out) {
  visit_type(type, [&](auto zero) {
    const auto* typed = static_cast<const decltype(zero)*>(pixels);
    for (Index i = 0; i < count; ++i) out[i] = static_cast<float>(typed[i]);
  });
}

}  // namespace tomonest
