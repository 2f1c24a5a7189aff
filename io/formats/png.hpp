#pragma once

#include "io/image/image.hpp"

namespace tomonest::io {

/// Of the text chunk in which a slice has its place and its scale.
inline constexpr const char* kPngKeyword = "tomonest";
/// That chunk's text.
std::string png_note(const ImageInfo& info, Index slice);

/// It has not been cut short.
bool has_png_end(const File& file);

/// A file's bytes, from one byte a pixel.
std::string encode_grey_png(const std::uint8_t* greys, Index columns, Index rows);

/// `rgb` holds three bytes a pixel, row by row.
void save_png(const fs::path& path, const std::uint8_t* rgb, Index columns, Index rows);
/// `save_png` wrote it.
bool is_our_picture(const fs::path& path);

}  // namespace tomonest::io
