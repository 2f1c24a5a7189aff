#include <algorithm>
#include <utility>

#include "io/formats/dicom/series.hpp"
#include "io/image/adapters.hpp"
#include "io/image/raw.hpp"

namespace tomonest::io {
namespace dicom {
namespace {

constexpr Attribute kNumberOfFrames{0x0028, 0x0008, gdcm::VR::IS};
constexpr Attribute kPaddingValue{0x0028, 0x0120, gdcm::VR::US};
constexpr Attribute kPaddingLimit{0x0028, 0x0121, gdcm::VR::US};
constexpr Attribute kLutDescriptor{0x0028, 0x3002, gdcm::VR::US};
constexpr Attribute kLutType{0x0028, 0x3004, gdcm::VR::LO};
constexpr Attribute kLutData{0x0028, 0x3006, gdcm::VR::OW};

/// The bits of a stored pixel that are its number. The others may hold anything.
struct StoredBits {
  explicit StoredBits(const Header& header)
      : allocated(header.word(kBitsAllocated)),
        count(header.word(kBitsStored)),
        lowest(header.word(kHighBit) + 1 - count),
        is_signed(header.word(kPixelRepresentation) == 1) {
    if ((allocated != 8 && allocated != 16) || count < 1 || lowest < 0 || lowest + count > allocated)
      header.refuse("its pixels are not integers within 8 or 16 bits");
  }

  PixelType type() const {
    if (allocated == 8) return is_signed ? PixelType::int8 : PixelType::uint8;
    return is_signed ? PixelType::int16 : PixelType::uint16;
  }

  Index number_in_pixel(double pixel) const {
    const Index span = Index{1} << count;
    const Index number = (static_cast<Index>(pixel) >> lowest) & (span - 1);
    return is_signed && number >= span / 2 ? number - span : number;
  }

  /// An attribute has the pixels' sign, and all 16 bits.
  Index number_in_attribute(std::uint16_t word) const {
    return is_signed ? Index{static_cast<std::int16_t>(word)} : Index{word};
  }

  Index allocated, count, lowest;
  bool is_signed;
};

/// The value of each number, where a table takes the place of slope and intercept.
struct ModalityLut {
  Index first = 0;
  std::vector<std::uint16_t> values;

  double at(Index number) const { return values[std::clamp<Index>(number - first, 0, std::ssize(values) - 1)]; }
};

std::optional<ModalityLut> lut_of(const Header& header, const StoredBits& bits) {
  // The count of entries, where 0 is 65536; the number of the first; and the bits of each.
  const std::vector<std::uint16_t> descriptor = header.words(kLutDescriptor);
  if (descriptor.empty() && header.bytes(kLutData).empty()) return std::nullopt;
  if (descriptor.size() != 3) header.refuse("its Modality LUT has no descriptor of three numbers");
  const std::size_t entries = descriptor[0] == 0 ? 65536 : descriptor[0];
  ModalityLut lut{.first = bits.number_in_attribute(descriptor[1]), .values = header.words(kLutData)};
  if (lut.values.size() < entries && descriptor[2] == 8) {
    lut.values.clear();
    for (const unsigned char byte : header.bytes(kLutData)) lut.values.push_back(byte);
  }
  if (lut.values.size() < entries) header.refuse("its Modality LUT is cut short");
  lut.values.resize(entries);
  return lut;
}

/// The numbers that stand where nothing was imaged.
Range padding_of(const Header& header, const StoredBits& bits) {
  const std::vector<std::uint16_t> value = header.words(kPaddingValue);
  const std::vector<std::uint16_t> limit = header.words(kPaddingLimit);
  if (value.empty()) return {};
  const Index one = bits.number_in_attribute(value[0]);
  const Index other = limit.empty() ? one : bits.number_in_attribute(limit[0]);
  return {std::min(one, other), std::max(one, other) + 1};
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
  const std::string type = header.text(header.bytes(kLutData).empty() ? kRescaleType : kLutType);
  return type == "HU" || (type.empty() && header.text(kModality) == "CT") ? "HU" : "";
}

std::unique_ptr<Image> open_stored(const Header& header, PixelType type) {
  if (header.word(kSamplesPerPixel) != 1 || !header.text(kPhotometric).starts_with("MONOCHROME"))
    header.refuse("it is not a grey image");
  if (header.number(kNumberOfFrames, 1) != 1) header.refuse("it has several frames; only files of one slice are read");
  ImageInfo info{.format = "DICOM", .size = {header.word(kColumns), header.word(kRows), 1}, .type = type};
  read_place(header, info);
  info.scale = {.slope = header.number(kRescaleSlope, 1),
                .intercept = header.number(kRescaleIntercept, 0),
                .unit = unit_of(header)};
  info.ours = header.text(kManufacturer) == kOurName;
  const Range pixels = header.pixel_bytes().value_or(Range{});
  if (pixels.size() != round_up(info.frame_bytes(), 2)) header.refuse("its pixels do not fill its rows and columns");
  return open_payload(info, {.path = header.path(), .offset = pixels.begin, .stays_open = false}, header.path());
}

}  // namespace

std::unique_ptr<Image> open_slice(const Header& header) {
  if (!header.pixel_bytes()) header.refuse("it is cut short, or has no pixels");
  header.require_plain_pixels();
  const StoredBits bits(header);
  std::unique_ptr<Image> stored = open_stored(header, bits.type());
  ImageInfo info = stored->info();
  const std::optional<ModalityLut> lut = lut_of(header, bits);
  const Range padding = padding_of(header, bits);
  if (!lut && padding.empty()) {
    if (bits.count == bits.allocated) return stored;
    return with_values(std::move(stored), info, [bits](double pixel) { return bits.number_in_pixel(pixel); });
  }
  const ValueScale scale = std::exchange(info.scale, {.unit = info.scale.unit});
  info.type = PixelType::float32;
  return with_values(std::move(stored), info, [=](double pixel) {
    const Index number = bits.number_in_pixel(pixel);
    if (padding.contains(number)) return air_in(scale.unit);
    return lut ? lut->at(number) : static_cast<double>(number) * scale.slope + scale.intercept;
  });
}

}  // namespace dicom

std::unique_ptr<Image> open_dicom(const fs::path& path) { return dicom::open_slice(dicom::Header(path)); }

}  // namespace tomonest::io
