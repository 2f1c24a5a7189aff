#pragma once

#include "io/volume/writer.hpp"

namespace tomonest::io {

/// OME-Zarr 0.4. The finest level is written slab by slab, and each coarser one from the one before, at the end.
std::unique_ptr<Writer> make_zarr_writer(const fs::path& path, const ImageInfo& info);

}  // namespace tomonest::io
