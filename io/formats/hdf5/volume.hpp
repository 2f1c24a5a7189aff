#pragma once

#include "io/formats/hdf5/library.hpp"

namespace tomonest::io::hdf {

/// Fills in the place and the scale that the attributes of a volume of ours give.
void read_volume_attributes(const Id& dataset, ImageInfo& info);

}  // namespace tomonest::io::hdf
