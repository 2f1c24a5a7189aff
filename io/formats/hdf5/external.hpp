#pragma once

#include "io/formats/hdf5/library.hpp"

namespace tomonest::io::hdf {

/// For a dataset that keeps its pixels in plain files, and otherwise null. They are read past the library, which would
/// seek them only from the working folder, and would take what a short file lacks for zeros.
std::unique_ptr<Image> open_external(const Id& dataset, const ImageInfo& info, const HdfPath& path);

}  // namespace tomonest::io::hdf
