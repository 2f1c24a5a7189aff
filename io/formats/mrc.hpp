#pragma once

#include <string_view>

#include "io/image/raw.hpp"

namespace tomonest::io {

inline constexpr Index kMrcHeaderBytes = 1024;

/// What is still to be done to the stored numbers.
enum class MrcCoding {
  plain,
  half_floats,
  /// IMOD's signed bytes are counts less 128.
  less_128,
  /// Bytes that may be signed or not. Those under 128 mean the same either way.
  unknown_sign
};

struct MrcHeader {
  /// With half floats, its type is uint16.
  ImageInfo info;
  Payload payload;
  MrcCoding coding = MrcCoding::plain;
};

/// `bytes` are the first of the file at `path`.
MrcHeader parse_mrc(std::string_view bytes, const fs::path& path);

}  // namespace tomonest::io
