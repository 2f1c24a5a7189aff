#pragma once

#include "io/image/image.hpp"

namespace tomonest::io::zarr {

/// Writes the group's own files, of OME-Zarr 0.4. Level n is the folder "n", averaged by 2^n.
void write_ome_metadata(const fs::path& path, const ImageInfo& info, int levels);

}  // namespace tomonest::io::zarr
