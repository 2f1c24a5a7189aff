#pragma once

#include <string_view>

#include "io/image/raw.hpp"

// The .vgi header of VGStudio, which Nikon's software writes beside a volume's plain voxels.
namespace tomonest::io {

struct VgiHeader {
  ImageInfo info;
  Payload payload;
};

/// `text` is that of the file at `path`.
VgiHeader parse_vgi(std::string_view text, const fs::path& path);

}  // namespace tomonest::io
