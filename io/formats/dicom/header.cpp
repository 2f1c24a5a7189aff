#include "io/formats/dicom/header.hpp"

#include <fmt/format.h>

#include <utility>

#include "io/formats/dicom/elements.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io::dicom {
namespace {

constexpr Index kPreambleBytes = 128;
constexpr std::string_view kMark = "DICM";
constexpr std::uint16_t kMetaGroup = 0x0002;
constexpr Attribute kTransferSyntax{0x0002, 0x0010, gdcm::VR::UI};
constexpr std::string_view kImplicit = "1.2.840.10008.1.2";
constexpr std::string_view kExplicit = "1.2.840.10008.1.2.1";
constexpr std::string_view kDeflated = "1.2.840.10008.1.2.1.99";
constexpr std::string_view kBigEndian = "1.2.840.10008.1.2.2";

std::string spelt(Attribute attribute) { return fmt::format("({:04X},{:04X})", attribute.group, attribute.element); }

}  // namespace

bool has_mark(const fs::path& path) { return File::open(path).read_some(kPreambleBytes, kMark.size()) == kMark; }

Header::Header(const fs::path& path) : path_(path) {
  if (!has_mark(path)) refuse("it is not a DICOM file");
  try {
    ElementReader reader(path, kPreambleBytes + std::ssize(kMark), values_);
    while (reader.next_tag().GetGroup() == kMetaGroup) reader.read_value(reader.read_head(false));
    // Any other compression leaves the header as it is.
    const std::string syntax = text(kTransferSyntax);
    if (syntax == kDeflated || syntax == kBigEndian) require_plain_pixels();
    for (std::uint32_t last_tag = 0; !reader.is_at_end() && !pixel_bytes_;) {
      const ElementHead head = reader.read_head(syntax == kImplicit);
      if (head.tag <= std::exchange(last_tag, head.tag)) refuse("its header is damaged");
      if (head.tag == kPixelData.tag()) {
        pixel_bytes_ = head.value;
      } else {
        reader.read_value(head);
      }
    }
  } catch (const InputError&) {
    throw;
  } catch (...) {  // GDCM throws bare texts too
    refuse("it is damaged or cut short");
  }
}

void Header::require_plain_pixels() const {
  const std::string syntax = text(kTransferSyntax);
  if (syntax != kImplicit && syntax != kExplicit)
    refuse("its pixels are compressed or big-endian; gdcmconv --raw makes them plain");
}

std::string Header::bytes(Attribute attribute) const {
  const auto found = values_.find(attribute.tag());
  return found == values_.end() ? "" : found->second;
}

std::string Header::text(Attribute attribute) const {
  const std::string padded = bytes(attribute);
  return as_utf8(std::string(trim(padded.substr(0, padded.find('\0')))));
}

std::vector<std::uint16_t> Header::words(Attribute attribute) const {
  const std::string stored = bytes(attribute);
  std::vector<std::uint16_t> all(stored.size() / sizeof(std::uint16_t));
  stored.copy(reinterpret_cast<char*>(all.data()), all.size() * sizeof(std::uint16_t));
  return all;
}

Index Header::word(Attribute attribute) const {
  const std::vector<std::uint16_t> all = words(attribute);
  if (all.size() != 1) refuse("it lacks the attribute " + spelt(attribute));
  return all[0];
}

std::vector<double> Header::numbers(Attribute attribute, std::size_t count) const {
  const std::string all = text(attribute);
  if (all.empty()) return {};
  const std::vector<std::string_view> cells = split(all, '\\');
  std::vector<double> found;
  for (const std::string_view each : cells) {
    if (const std::optional<double> number = parse_number(trim(each))) found.push_back(*number);
  }
  if (cells.size() != count || found.size() != count)
    refuse(fmt::format("its attribute {} is not {} numbers", spelt(attribute), count));
  return found;
}

double Header::number(Attribute attribute, double otherwise) const {
  const std::vector<double> one = numbers(attribute, 1);
  return one.empty() ? otherwise : one[0];
}

void Header::refuse(const std::string& reason) const { throw InputError(path_.string() + ": " + reason); }

}  // namespace tomonest::io::dicom
