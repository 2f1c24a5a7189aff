#pragma once

#include "io/image/image.hpp"

namespace tomonest::io {

/// For an image whose compressed chunks each span several frames, so that reading frame by frame would decode each many
/// times. A chunk is decoded once, into a temporary file. That holds all chunks of the frames that were read last.
std::unique_ptr<Image> with_decoded_chunks(std::unique_ptr<Image> image, CellShape chunk);

}  // namespace tomonest::io
