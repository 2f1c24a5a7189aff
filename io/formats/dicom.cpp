#include "io/formats/dicom.hpp"

#include <fmt/format.h>
#include <gdcmReader.h>

#include <sstream>

#include "io/image/raw.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/error.hpp"

namespace tomonest::io {
namespace dicom {
namespace {

constexpr Attribute kNumberOfFrames{0x0028, 0x0008, gdcm::VR::IS};
/// GDCM ends the process where a header breaks off, so it gets only one whose end has been seen within this.
constexpr Index kMostHeaderBytes = kMiB;

class Header {
 public:
  explicit Header(const fs::path& path) : path_(path) {
    const File file = File::open(path);
    if (file.read_some(128, 4) != "DICM") refuse("it is not a DICOM file");
    std::istringstream stream(start_of(file));
    reader_.SetStream(stream);
    if (!reader_.ReadUpToTag(kPixelData.tag(), {kPixelData.tag()}) || !stream) refuse("its header is damaged");
    bytes_ = stream.tellg();
  }

  /// Where the pixels start.
  Index bytes() const { return bytes_; }
  gdcm::TransferSyntax syntax() const { return reader_.GetFile().GetHeader().GetDataSetTransferSyntax(); }

  /// Empty if it is absent.
  std::string text(Attribute attribute) const {
    const std::string_view padded = value(attribute);
    return std::string(trim(padded.substr(0, padded.find('\0'))));
  }

  Index word(Attribute attribute) const {
    const std::string_view two = value(attribute);
    if (two.size() != 2) refuse(fmt::format("it lacks the attribute {}", attribute.tag().PrintAsPipeSeparatedString()));
    return static_cast<std::uint8_t>(two[0]) + 256 * static_cast<std::uint8_t>(two[1]);
  }

  /// None if it is absent.
  std::vector<double> numbers(Attribute attribute, std::size_t count) const {
    const std::string all = text(attribute);
    if (all.empty()) return {};
    const std::vector<std::string_view> words = split(all, '\\');
    std::vector<double> found;
    for (const std::string_view each : words) {
      if (const std::optional<double> number = parse_number(trim(each))) found.push_back(*number);
    }
    if (words.size() != count || found.size() != count)
      refuse(fmt::format("its attribute {} is not {} numbers", attribute.tag().PrintAsPipeSeparatedString(), count));
    return found;
  }

  double number(Attribute attribute, double otherwise) const {
    const std::vector<double> one = numbers(attribute, 1);
    return one.empty() ? otherwise : one[0];
  }

  [[noreturn]] void refuse(const std::string& reason) const { throw InputError(path_.string() + ": " + reason); }

 private:
  /// Up to the last tag of pixels, and a little more. An icon's pixels have the same tag, and come earlier.
  std::string start_of(const File& file) const {
    constexpr Index kElementHeadBytes = 12;
    std::string start = file.read_some(0, kMostHeaderBytes);
    const std::size_t at = start.rfind(std::string_view("\xE0\x7F\x10\x00", 4));
    if (at == std::string::npos || at + kElementHeadBytes > start.size())
      refuse("it is cut short, or has no plain little-endian pixels");
    start.resize(at + kElementHeadBytes);
    return start;
  }

  std::string_view value(Attribute attribute) const {
    const gdcm::ByteValue* held = reader_.GetFile().GetDataSet().GetDataElement(attribute.tag()).GetByteValue();
    return held == nullptr ? std::string_view() : std::string_view(held->GetPointer(), held->GetLength());
  }

  fs::path path_;
  gdcm::Reader reader_;
  Index bytes_ = 0;
};

PixelType type_of(const Header& header) {
  const gdcm::TransferSyntax syntax = header.syntax();
  if (syntax != gdcm::TransferSyntax::ExplicitVRLittleEndian && syntax != gdcm::TransferSyntax::ImplicitVRLittleEndian)
    header.refuse("its pixels are compressed or big-endian; gdcmconv --raw makes them plain");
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
  return open_payload(info, {.path = path, .offset = header.bytes(), .stays_open = false}, path);
}

}  // namespace tomonest::io
