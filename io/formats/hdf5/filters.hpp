#pragma once

#include <functional>
#include <span>

namespace tomonest::io::hdf {

using Bytes = std::span<char>;
/// Gives a decoder at least the room that it asks for, or throws. One that cannot know how much it needs asks for 0.
using Allocate = std::function<Bytes(std::size_t bytes)>;

/// What a decoder throws.
struct Damaged {};

/// Undoes one filter, with the parameters that the file has for it. The result lies in `stored`, or in room from
/// `allocate`. It does not call the library, so any thread may run it.
using Decoder = Bytes (*)(std::span<const unsigned> parameters, Bytes stored, const Allocate& allocate);

/// For the library's deflate, shuffle and Fletcher-32, and for LZF, Blosc, LZ4, bitshuffle and Zstandard. Otherwise
/// null.
Decoder decoder_of(int filter);

/// Teaches the library to read the last five, which are otherwise plugins.
void register_filters();

}  // namespace tomonest::io::hdf
