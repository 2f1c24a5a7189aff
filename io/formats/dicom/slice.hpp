#pragma once

#include "io/formats/dicom/header.hpp"
#include "io/image/image.hpp"

namespace tomonest::io::dicom {

/// One file as an image. Its padding reads as air.
std::unique_ptr<Image> open_slice(const Header& header);

}  // namespace tomonest::io::dicom
