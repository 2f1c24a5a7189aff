#pragma once

#include <string_view>

#include "io/image/raw.hpp"

namespace tomonest::io {

inline constexpr Index kMrcHeaderBytes = 1024;

struct MrcHeader {
  /// With half floats, its type is uint16.
  ImageInfo info;
  Payload payload;
  bool half_floats = false;
};

/// `bytes` are the first of the file at `path`.
MrcHeader parse_mrc(std::string_view bytes, const fs::path& path);

}  // namespace tomonest::io
