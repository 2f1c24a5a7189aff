#pragma once

#include <itkImageIOBase.h>

#include <algorithm>

#include "io/image/image.hpp"
#include "reconstruction/error.hpp"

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

}  // namespace tomonest::io
