#pragma once

#include "io/formats/dicom/header.hpp"
#include "io/image/image.hpp"

namespace tomonest::io::dicom {

/// One file as an image. Its padding reads as air.
std::unique_ptr<Image> open_slice(const Header& header);

/// By its ending, or by its contents if no format has its ending.
bool is_dicom(const fs::path& path);

/// The slices of one series, in the order of their places. `choice` is a series' number or UID, and may be empty if
/// `files` hold only one. `name` is what the user called them all.
std::unique_ptr<Image> open_series(const std::vector<fs::path>& files, const fs::path& name, const std::string& choice);

}  // namespace tomonest::io::dicom
