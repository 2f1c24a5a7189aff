#pragma once

#include <string>

#include "io/image/image.hpp"

// Headers for dense little-endian pixels on an upright grid. ITK writes these formats only whole or in order, and slabs
// come in any order, from many processes.
namespace tomonest::io {

/// `data_file` is "LOCAL" if the pixels follow the header.
std::string metaimage_header(const ImageInfo& info, const std::string& data_file);
std::string nrrd_header(const ImageInfo& info);
std::string nifti_header(const ImageInfo& info);

}  // namespace tomonest::io
