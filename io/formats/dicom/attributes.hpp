#pragma once

#include <gdcmVR.h>

#include <cstdint>
#include <string_view>

// The DICOM attributes that are both written and read.
namespace tomonest::io::dicom {

struct Attribute {
  std::uint16_t group = 0;
  std::uint16_t element = 0;
  gdcm::VR::VRType form = gdcm::VR::UN;

  constexpr std::uint32_t tag() const { return std::uint32_t{group} << 16U | element; }
};

inline constexpr Attribute kManufacturer{0x0008, 0x0070, gdcm::VR::LO};
inline constexpr Attribute kSeriesDescription{0x0008, 0x103E, gdcm::VR::LO};
inline constexpr Attribute kSeriesUid{0x0020, 0x000E, gdcm::VR::UI};
inline constexpr Attribute kSeriesNumber{0x0020, 0x0011, gdcm::VR::IS};
inline constexpr Attribute kSliceThickness{0x0018, 0x0050, gdcm::VR::DS};
inline constexpr Attribute kImagePosition{0x0020, 0x0032, gdcm::VR::DS};
inline constexpr Attribute kImageOrientation{0x0020, 0x0037, gdcm::VR::DS};
inline constexpr Attribute kImageComments{0x0020, 0x4000, gdcm::VR::LT};
inline constexpr Attribute kSamplesPerPixel{0x0028, 0x0002, gdcm::VR::US};
inline constexpr Attribute kPhotometric{0x0028, 0x0004, gdcm::VR::CS};
inline constexpr Attribute kRows{0x0028, 0x0010, gdcm::VR::US};
inline constexpr Attribute kColumns{0x0028, 0x0011, gdcm::VR::US};
/// The distance between rows comes first.
inline constexpr Attribute kPixelSpacing{0x0028, 0x0030, gdcm::VR::DS};
inline constexpr Attribute kBitsAllocated{0x0028, 0x0100, gdcm::VR::US};
inline constexpr Attribute kBitsStored{0x0028, 0x0101, gdcm::VR::US};
inline constexpr Attribute kHighBit{0x0028, 0x0102, gdcm::VR::US};
inline constexpr Attribute kPixelRepresentation{0x0028, 0x0103, gdcm::VR::US};
inline constexpr Attribute kRescaleIntercept{0x0028, 0x1052, gdcm::VR::DS};
inline constexpr Attribute kRescaleSlope{0x0028, 0x1053, gdcm::VR::DS};
inline constexpr Attribute kRescaleType{0x0028, 0x1054, gdcm::VR::LO};
inline constexpr Attribute kModality{0x0008, 0x0060, gdcm::VR::CS};
inline constexpr Attribute kPixelData{0x7FE0, 0x0010, gdcm::VR::OW};

inline constexpr std::string_view kOurName = "tomonest";
/// It stands before the unit in the image's comments.
inline constexpr std::string_view kUnitMark = "value_unit=";

}  // namespace tomonest::io::dicom
