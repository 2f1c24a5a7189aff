#include <fmt/format.h>

#include <array>

#include "io/formats/itk.hpp"
#include "io/formats/meta_header.hpp"
#include "io/image/dense_writer.hpp"
#include "io/image/raw.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest::io {
namespace {

PixelType type_of(const MetaHeader& header, const fs::path& path) {
  switch (header.ElementType()) {
    case MET_UCHAR: return PixelType::uint8;
    case MET_ASCII_CHAR:
    case MET_CHAR: return PixelType::int8;
    case MET_USHORT: return PixelType::uint16;
    case MET_SHORT: return PixelType::int16;
    case MET_UINT:
    case MET_ULONG: return PixelType::uint32;
    case MET_INT:
    case MET_LONG: return PixelType::int32;
    case MET_FLOAT: return PixelType::float32;
    case MET_DOUBLE: return PixelType::float64;
    default: throw InputError(path.string() + ": its pixels are not integers of up to 32 bits, or floats");
  }
}

ImageInfo info_of(MetaHeader& header, const fs::path& path) {
  if (header.ElementNumberOfChannels() != 1)
    throw InputError(path.string() + ": it has more than one value in a voxel");
  ImageInfo info{.format = "MetaImage", .type = type_of(header, path)};
  const int dimensions = std::min(header.NDims(), 3);
  for (int axis = dimensions; axis < header.NDims(); ++axis) {
    if (header.DimSize(axis) != 1) throw InputError(path.string() + ": it has more than three dimensions");
  }
  if (header.has_any({"ElementSpacing", "ElementSize"})) info.spacing = Vec3{1, 1, 1};
  if (header.has_any({"Offset", "Position", "Origin"})) info.origin = Vec3{};
  for (int axis = 0; axis < dimensions; ++axis) {
    info.size[axis] = header.DimSize(axis);
    if (info.spacing) (*info.spacing)[axis] = header.ElementSpacing(axis);
    if (info.origin) (*info.origin)[axis] = header.Position(axis);
    for (int i = 0; i < dimensions; ++i) info.axes[axis][i] = header.TransformMatrix(axis, i);
  }
  if (header.extra_entry("LengthUnit") == "pixel") info.move_lengths_to_pixels();
  info.scale = {.slope = header.ElementToIntensityFunctionSlope(),
                .intercept = header.ElementToIntensityFunctionOffset(),
                .unit = header.extra_entry("ValueUnit")};
  return info;
}

Payload payload_of(const MetaHeader& header, const fs::path& path) {
  if (!header.BinaryData()) throw InputError(path.string() + ": its pixels are text; save them as binary");
  Payload payload{.path = path,
                  .offset = header.bytes(),
                  .big_endian = header.BinaryDataByteOrderMSB(),
                  .compressed = header.CompressedData()};
  const std::string name = header.ElementDataFileName();
  if (lower_case(name) != "local") {
    payload.path = path.parent_path() / name;
    payload.offset = 0;
    std::error_code fault;
    const bool list = name.starts_with("LIST") || name.find('%') != std::string::npos;
    if (list && !fs::exists(payload.path, fault)) refuse_split_pixels(path);
  }
  if (header.HeaderSize() != 0) payload.offset = header.HeaderSize();
  return payload;
}

/// `data_file` is "LOCAL" if the pixels follow the header.
std::string metaimage_header(const ImageInfo& info, const std::string& data_file) {
  constexpr std::array kTypes{"UCHAR", "CHAR", "USHORT", "SHORT", "UINT", "INT", "FLOAT", "DOUBLE"};
  const Vec3 s = info.spacing_or_one();
  const Vec3 o = info.origin.value_or(Vec3{});
  std::string text = fmt::format(
      "ObjectType = Image\nNDims = 3\nBinaryData = True\nBinaryDataByteOrderMSB = False\nCompressedData = False\n"
      "TransformMatrix = 1 0 0 0 1 0 0 0 1\nOffset = {} {} {}\nElementSpacing = {} {} {}\nDimSize = {}\n"
      "ValueUnit = {}\n",
      o.x, o.y, o.z, s.x, s.y, s.z, fmt::join(info.size, " "), info.scale.unit);
  if (info.in_pixels) text += "LengthUnit = pixel\n";
  if (!info.scale.is_identity()) {
    text += fmt::format("ElementToIntensityFunctionSlope = {}\nElementToIntensityFunctionOffset = {}\n",
                        info.scale.slope, info.scale.intercept);
  }
  return text + fmt::format("ElementType = MET_{}\nElementDataFile = {}\n",
                            kTypes.at(static_cast<std::size_t>(info.type)), data_file);
}

/// A header file, and the pixels in another beside it.
class MhdWriter : public DenseWriter {
 public:
  MhdWriter(const fs::path& path, const ImageInfo& info)
      : DenseWriter(path.parent_path() / raw_name(path), info, ""),
        header_path_(path),
        header_(metaimage_header(info, raw_name(path))) {}

  bool owns(const std::string& name) const override {
    return name == header_path_.filename() || DenseWriter::owns(name);
  }
  void finish(int /*lanes*/, const Observer& /*observer*/) override { write_file(header_path_, header_); }

 private:
  /// The header's reader gives a meaning to line breaks, to %, to leading blanks and to names that start with LIST.
  static std::string raw_name(const fs::path& path) {
    std::string name = path.stem().string() + ".raw";
    for (char& c : name) c = (c >= 0 && c < ' ') || c == '%' ? '_' : c;
    const bool odd_start = name.starts_with("LIST") || std::string_view(" =:~").find(name[0]) != std::string_view::npos;
    return odd_start ? "_" + name : name;
  }

  fs::path header_path_;
  std::string header_;
};

}  // namespace

std::unique_ptr<Image> open_metaimage(const fs::path& path) {
  const auto lock = enter_itk();
  MetaHeader header(path);
  return open_payload(info_of(header, path), payload_of(header, path), path);
}

std::unique_ptr<Writer> write_mha(const fs::path& path, const ImageInfo& info, const fs::path& /*work_folder*/) {
  return std::make_unique<DenseWriter>(path, info, metaimage_header(info, "LOCAL"));
}

std::unique_ptr<Writer> write_mhd(const fs::path& path, const ImageInfo& info, const fs::path& /*work_folder*/) {
  return std::make_unique<MhdWriter>(path, info);
}

}  // namespace tomonest::io
