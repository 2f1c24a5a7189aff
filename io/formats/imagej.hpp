#pragma once

#include <optional>

#include "io/image/image.hpp"

// The text that ImageJ keeps in a TIFF's ImageDescription.
namespace tomonest::io {

/// For a file that holds `frames` slices of `info`, from `first_frame` on.
std::string imagej_description(const ImageInfo& info, Index first_frame, Index frames);

/// Fills in spacing, origin and scale. `per_unit` is the TIFF's resolution. Returns the frames that the text claims.
Index read_imagej_description(std::string_view text, double x_per_unit, double y_per_unit, ImageInfo& info);

/// The channels among a TIFF's pages, as ImageJ, OME or tifffile state them. 1 if none does.
Index channels_in_description(const std::string& text);

}  // namespace tomonest::io
