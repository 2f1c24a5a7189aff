#pragma once

#include "io/image/image.hpp"

// What ImageJ, OME and tifffile keep in a TIFF's ImageDescription.
namespace tomonest::io {

/// What a TIFF's pages stand for. Each is 1 unless the text says more.
struct PageLayout {
  /// All that the file holds, though ImageJ may give only the first a directory.
  Index images = 1;
  Index channels = 1;
  Index slices = 1;
  /// Stacks of slices: points in time, or fields of view.
  Index times = 1;
};

/// Fills in spacing, origin and scale. `per_unit` is the TIFF's resolution.
PageLayout read_tiff_description(const std::string& bytes, double x_per_unit, double y_per_unit, ImageInfo& info);

/// For a file that holds `frames` slices of `info`, from `first_frame` on.
std::string imagej_description(const ImageInfo& info, Index first_frame, Index frames);

/// As `read_tiff_description`, for a text that is ImageJ's.
PageLayout read_imagej_description(std::string_view text, double x_per_unit, double y_per_unit, ImageInfo& info);

}  // namespace tomonest::io
