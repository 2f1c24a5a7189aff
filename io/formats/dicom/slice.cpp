// One slice as an image.
#include "io/formats/dicom/header.hpp"
#include "io/image/raw.hpp"

namespace tomonest::io {
namespace dicom {
namespace {

constexpr Attribute kNumberOfFrames{0x0028, 0x0008, gdcm::VR::IS};

PixelType type_of(const Header& header) {
  if (header.word(kSamplesPerPixel) != 1 || header.text(kPhotometric) != "MONOCHROME2")
    header.refuse("it is not a grey image whose lowest number is black");
  if (header.number(kNumberOfFrames, 1) != 1) header.refuse("it has several frames; only files of one slice are read");
  const bool is_signed = header.word(kPixelRepresentation) == 1;
  const Index bits = header.word(kBitsStored);
  if (header.word(kBitsAllocated) != 16 || header.word(kHighBit) != bits - 1 || (is_signed && bits != 16))
    header.refuse("its pixels are not plain integers of 16 bits");
  return is_signed ? PixelType::int16 : PixelType::uint16;
}

void read_place(const Header& header, ImageInfo& info) {
  if (const std::vector<double> pitch = header.numbers(kPixelSpacing, 2); !pitch.empty())
    info.spacing = {pitch[1], pitch[0], header.number(kSliceThickness, 1)};
  if (const std::vector<double> at = header.numbers(kImagePosition, 3); !at.empty())
    info.origin = {at[0], at[1], at[2]};
  if (const std::vector<double> cosines = header.numbers(kImageOrientation, 6); !cosines.empty()) {
    info.axes[0] = {cosines[0], cosines[1], cosines[2]};
    info.axes[1] = {cosines[3], cosines[4], cosines[5]};
    info.axes[2] = cross(info.axes[0], info.axes[1]);
  }
}

std::string unit_of(const Header& header) {
  const std::string comments = header.text(kImageComments);
  if (comments.starts_with(kUnitMark)) return comments.substr(kUnitMark.size());
  const std::string type = header.text(kRescaleType);
  return type == "HU" || (type.empty() && header.text(kModality) == "CT") ? "HU" : "";
}

}  // namespace
}  // namespace dicom

std::unique_ptr<Image> open_dicom(const fs::path& path) {
  const dicom::Header header(path);
  ImageInfo info{.format = "DICOM", .type = dicom::type_of(header)};
  info.size = {header.word(dicom::kColumns), header.word(dicom::kRows), 1};
  dicom::read_place(header, info);
  info.scale = {.slope = header.number(dicom::kRescaleSlope, 1),
                .intercept = header.number(dicom::kRescaleIntercept, 0),
                .unit = dicom::unit_of(header)};
  info.ours = header.text(dicom::kManufacturer) == dicom::kOurName;
  if (header.pixel_bytes().size() != info.frame_bytes()) header.refuse("its pixels do not fill its rows and columns");
  return open_payload(info, {.path = path, .offset = header.pixel_bytes().begin, .stays_open = false}, path);
}

}  // namespace tomonest::io
