#pragma once

#include "io/image/image.hpp"

// ITK reads these formats' headers. The pixels are read here, part by part, which ITK cannot do for most of them.
namespace tomonest::io {

std::unique_ptr<Image> open_metaimage(const fs::path& path);
std::unique_ptr<Image> open_nrrd(const fs::path& path);
std::unique_ptr<Image> open_nifti(const fs::path& path);

}  // namespace tomonest::io
