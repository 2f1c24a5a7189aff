#include "io/formats/itk.hpp"

#include <itkMetaDataObject.h>

#include <algorithm>
#include <optional>

#include "io/text/text_file.hpp"

namespace tomonest::io {
namespace {

std::optional<PixelType> type_of(itk::IOComponentEnum component) {
  switch (component) {
    case itk::IOComponentEnum::UCHAR: return PixelType::uint8;
    case itk::IOComponentEnum::CHAR: return PixelType::int8;
    case itk::IOComponentEnum::USHORT: return PixelType::uint16;
    case itk::IOComponentEnum::SHORT: return PixelType::int16;
    case itk::IOComponentEnum::UINT: return PixelType::uint32;
    case itk::IOComponentEnum::INT: return PixelType::int32;
    case itk::IOComponentEnum::FLOAT: return PixelType::float32;
    case itk::IOComponentEnum::DOUBLE: return PixelType::float64;
    default: return std::nullopt;
  }
}

}  // namespace

ImageInfo read_itk_header(itk::ImageIOBase& reader, const fs::path& path, const std::string& format) {
  with_itk(path, [&] {
    reader.SetFileName(path.string());
    reader.ReadImageInformation();
  });
  const std::optional<PixelType> type = type_of(reader.GetComponentType());
  const unsigned dimensions = reader.GetNumberOfDimensions();
  if (dimensions == 0) throw InputError(path.string() + ": it is not a readable " + format + " file");
  if (!type) throw InputError(path.string() + ": its pixels are not integers of up to 32 bits, or floats");
  ImageInfo info;
  info.format = format;
  info.type = *type;
  Vec3 spacing{1, 1, 1};
  Vec3 origin;
  for (unsigned axis = 0; axis < dimensions; ++axis) {
    if (axis >= 3) {
      if (reader.GetDimensions(axis) != 1) throw InputError(path.string() + ": it has more than three dimensions");
      continue;
    }
    const auto a = static_cast<int>(axis);
    info.size[axis] = static_cast<Index>(reader.GetDimensions(axis));
    spacing[a] = reader.GetSpacing(axis);
    origin[a] = reader.GetOrigin(axis);
    const std::vector<double> direction = reader.GetDirection(axis);
    for (int i = 0; i < std::min<int>(3, static_cast<int>(direction.size())); ++i) info.axes[axis][i] = direction[i];
  }
  info.spacing = spacing;
  info.origin = origin;
  return info;
}

void require_grey(const itk::ImageIOBase& reader, const fs::path& path) {
  if (reader.GetNumberOfComponents() != 1) throw InputError(path.string() + ": it has more than one value in a voxel");
}

ImageInfo read_grey_header(itk::ImageIOBase& reader, const fs::path& path, const std::string& format) {
  File::open(path);
  ImageInfo info = read_itk_header(reader, path, format);
  require_grey(reader, path);
  return info;
}

std::string extra_entry(const itk::ImageIOBase& reader, const std::string& key) {
  std::string text;
  itk::ExposeMetaData(reader.GetMetaDataDictionary(), key, text);
  return as_utf8(text);
}

std::unique_lock<std::mutex> enter_itk() {
  static std::mutex mutex;
  return std::unique_lock(mutex);
}

void refuse_split_pixels(const fs::path& header) {
  throw InputError(header.string() + ": its pixels are spread over several files; name those by a pattern instead");
}

}  // namespace tomonest::io
