#pragma once

#include "io/formats/hdf5/library.hpp"

// The kinds of dataset that need more than the library does for them.
namespace tomonest::io::hdf {

/// The library reads the fill value, with success, from a virtual dataset's source that it cannot use. It also keeps
/// all sources open. So they are followed here.
/// Null if a mapping is not a regular pattern of frames x rows x columns; then only the library can follow them.
/// `depth` counts the virtual datasets that led here.
std::unique_ptr<Image> open_virtual(const Id& dataset, const ImageInfo& info, const HdfPath& path, int depth);

/// For a dataset that is left to the library. Throws unless it will find each source whole. Returns their files.
std::vector<fs::path> require_sources(const Id& dataset, int depth);

/// `open_hdf`, for the source of a virtual dataset.
std::unique_ptr<Image> open_frames(const HdfPath& path, int depth);

/// For a dataset that keeps its pixels in plain files, and otherwise null. They are read past the library, which would
/// seek them only from the working folder, and would take what a short file lacks for zeros.
std::unique_ptr<Image> open_external(const Id& dataset, const ImageInfo& info, const HdfPath& path);

/// Fills in the place and the scale that the attributes of a volume of ours give.
void read_volume_attributes(const Id& dataset, ImageInfo& info);

}  // namespace tomonest::io::hdf
