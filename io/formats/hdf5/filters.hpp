#pragma once

namespace tomonest::io::hdf {

/// Lets HDF5 decode LZF, Blosc, LZ4, bitshuffle and Zstandard with no plugin, which a bundle could not find.
void register_filters();

}  // namespace tomonest::io::hdf
