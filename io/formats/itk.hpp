#pragma once

#include <itkImageIOBase.h>

#include <algorithm>
#include <mutex>

#include "io/image/image.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {

/// Runs `call`, and turns ITK's exceptions into an InputError that names the file.
template <class Call>
void with_itk(const fs::path& path, const Call& call) {
  try {
    call();
  } catch (const itk::ExceptionObject& error) {
    std::string reason = error.GetDescription();
    const std::size_t place = reason.find("): ");
    if (place != std::string::npos) reason.erase(0, place + 3);
    std::replace(reason.begin(), reason.end(), '\n', ' ');
    throw InputError(path.string() + ": it is damaged or cut short (" + reason + ")");
  }
}

/// Has `reader` read the header, and translates what it found.
ImageInfo read_itk_header(itk::ImageIOBase& reader, const fs::path& path, const std::string& format);

/// Throws if the header that `reader` has read gives a voxel several values.
void require_grey(const itk::ImageIOBase& reader, const fs::path& path);

/// Both, for a format whose pixels are then read here, part by part, which ITK cannot do for most formats.
ImageInfo read_grey_header(itk::ImageIOBase& reader, const fs::path& path, const std::string& format);

/// A header's entry that ITK has no field for, or nothing.
std::string extra_entry(const itk::ImageIOBase& reader, const std::string& key);

/// The libraries under ITK's readers keep their errors and settings in globals, so hold this while they read a header.
std::unique_lock<std::mutex> enter_itk();

/// For a header that names a list or a pattern of data files.
[[noreturn]] void refuse_split_pixels(const fs::path& header);

}  // namespace tomonest::io
