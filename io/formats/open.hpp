#pragma once

#include <optional>

#include "io/image/raw.hpp"

namespace tomonest::io {

/// True if the name has the ending of a format that holds projections, other than HDF5.
bool is_image_name(const fs::path& path);

/// One file, or "file.h5:/dataset", by its ending. With `raw`, any file is headerless pixels.
std::unique_ptr<Image> open_image(const fs::path& path, const std::optional<RawFormat>& raw = std::nullopt);

/// The frames of several files as one stack. Every header is checked now, in parallel.
std::unique_ptr<Image> open_stack(const std::vector<fs::path>& files,
                                  const std::optional<RawFormat>& raw = std::nullopt);

/// The same, in the order of the places that the files state.
std::unique_ptr<Image> open_placed_slices(const std::vector<fs::path>& files);

/// A file, an OME-Zarr folder, a pattern of slices, or a folder of slices. A stated orientation is applied.
std::unique_ptr<Image> open_volume(const fs::path& path);

}  // namespace tomonest::io
