#pragma once

#include "io/formats/tiff_description.hpp"

// The text that ImageJ keeps in a TIFF's ImageDescription.
namespace tomonest::io {

/// For a file that holds `frames` slices of `info`, from `first_frame` on.
std::string imagej_description(const ImageInfo& info, Index first_frame, Index frames);

/// As `read_tiff_description`, for a text that is ImageJ's.
PageLayout read_imagej_description(std::string_view text, double x_per_unit, double y_per_unit, ImageInfo& info);

}  // namespace tomonest::io
