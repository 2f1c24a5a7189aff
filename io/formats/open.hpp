#pragma once

#include <optional>

#include "io/image/raw.hpp"

namespace tomonest::io {

/// True if the name has the ending of a format that holds projections, other than HDF5.
bool is_image_name(const fs::path& path);

/// One file, or "file.h5:/dataset", by its ending. With `raw`, any file is headerless pixels.
std::unique_ptr<Image> open_image(const fs::path& path, const std::optional<RawFormat>& raw = std::nullopt);

/// A file, an OME-Zarr folder, a pattern of slices, or a folder of slices. "folder:3" is one of a folder's DICOM
/// series. A stated orientation is applied. Reading throws once a file has changed.
std::unique_ptr<Image> open_volume(const fs::path& path);

}  // namespace tomonest::io
