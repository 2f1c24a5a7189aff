#include "io/formats/dicom/header.hpp"

#include <fmt/format.h>

#include <cstring>

#include "io/text/text_file.hpp"
#include "io/text/words.hpp"
#include "reconstruction/error.hpp"

namespace tomonest::io::dicom {
namespace {

constexpr Index kPreambleBytes = 128;
constexpr Index kLongestKept = 1024;
/// What has this length ends at a mark.
constexpr Index kOpenLength = 0xFFFFFFFF;
constexpr std::uint32_t kMetaGroup = 0x0002;
constexpr std::uint32_t kMarkGroup = 0xFFFE;
constexpr std::uint32_t kSequenceEnd = 0xFFFEE0DD;
constexpr Attribute kTransferSyntax{0x0002, 0x0010, gdcm::VR::UI};

template <class Number>
Number number_in(const std::string& bytes, std::size_t at) {
  Number number = 0;
  std::memcpy(&number, &bytes[at], sizeof(number));
  return number;
}

std::string spelt(Attribute attribute) { return fmt::format("({:04X},{:04X})", attribute.group, attribute.element); }

}  // namespace

Header::Header(const fs::path& path) : path_(path) {
  const File file = File::open(path);
  if (file.read_some(kPreambleBytes, 4) != "DICM") refuse("it is not a DICOM file");
  int open_sequences = 0;
  std::uint32_t last_tag = 0;
  for (Index offset = kPreambleBytes + 4;;) {
    const Element element = element_at(file, offset);
    const bool is_open = element.length == kOpenLength;
    offset = element.start + (is_open ? 0 : element.length);
    if (open_sequences == 0) {
      if (element.tag <= last_tag || element.tag > kPixelData.tag()) refuse("its header is damaged");
      last_tag = element.tag;
      if (element.tag == kPixelData.tag()) {
        pixel_bytes_ = {element.start, offset};
        return;
      }
      if (element.length <= kLongestKept) values_[element.tag] = file.read_some(element.start, element.length);
    }
    if (is_open && element.tag >> 16U != kMarkGroup) ++open_sequences;
    if (element.tag == kSequenceEnd) --open_sequences;
  }
}

bool Header::is_implicit() const {
  const std::string syntax = text(kTransferSyntax);
  if (syntax != "1.2.840.10008.1.2" && syntax != "1.2.840.10008.1.2.1")
    refuse("its pixels are compressed or big-endian; gdcmconv --raw makes them plain");
  return syntax == "1.2.840.10008.1.2";
}

Header::Element Header::element_at(const File& file, Index offset) const {
  constexpr Index kLongestHead = 12;
  const std::string head = file.read_some(offset, kLongestHead);
  if (std::ssize(head) < kLongestHead) refuse("it is cut short or damaged, or has no pixels");
  const std::uint32_t group = number_in<std::uint16_t>(head, 0);
  const std::uint32_t tag = group << 16U | number_in<std::uint16_t>(head, 2);
  if (group == kMarkGroup || (group != kMetaGroup && is_implicit()))
    return {.tag = tag, .start = offset + 8, .length = number_in<std::uint32_t>(head, 4)};
  if (is_one_of(head.substr(4, 2), {"OB", "OD", "OF", "OL", "OV", "OW", "SQ", "SV", "UC", "UN", "UR", "UT", "UV"}))
    return {.tag = tag, .start = offset + kLongestHead, .length = number_in<std::uint32_t>(head, 8)};
  return {.tag = tag, .start = offset + 8, .length = number_in<std::uint16_t>(head, 6)};
}

std::string Header::value(Attribute attribute) const {
  const auto found = values_.find(attribute.tag());
  return found == values_.end() ? "" : found->second;
}

std::string Header::text(Attribute attribute) const {
  const std::string padded = value(attribute);
  return std::string(trim(padded.substr(0, padded.find('\0'))));
}

Index Header::word(Attribute attribute) const {
  const std::string two = value(attribute);
  if (two.size() != 2) refuse("it lacks the attribute " + spelt(attribute));
  return number_in<std::uint16_t>(two, 0);
}

std::vector<double> Header::numbers(Attribute attribute, std::size_t count) const {
  const std::string all = text(attribute);
  if (all.empty()) return {};
  const std::vector<std::string_view> words = split(all, '\\');
  std::vector<double> found;
  for (const std::string_view each : words) {
    if (const std::optional<double> number = parse_number(trim(each))) found.push_back(*number);
  }
  if (words.size() != count || found.size() != count)
    refuse(fmt::format("its attribute {} is not {} numbers", spelt(attribute), count));
  return found;
}

double Header::number(Attribute attribute, double otherwise) const {
  const std::vector<double> one = numbers(attribute, 1);
  return one.empty() ? otherwise : one[0];
}

void Header::refuse(const std::string& reason) const { throw InputError(path_.string() + ": " + reason); }

}  // namespace tomonest::io::dicom
