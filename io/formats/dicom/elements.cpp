#include "io/formats/dicom/elements.hpp"

#include <gdcmExplicitDataElement.h>
#include <gdcmSwapper.h>

#include <stdexcept>

#include "io/formats/dicom/attributes.hpp"

namespace tomonest::io::dicom {
namespace {

using LittleEndian = gdcm::SwapperNoOp;

/// Of the marks at which items start, and at which items and sequences end.
constexpr std::uint16_t kMarkGroup = 0xFFFE;
constexpr std::uint32_t kSequenceEnd = 0xFFFEE0DD;
constexpr std::uint32_t kModalityLut = 0x00283000;
/// The largest LUT.
constexpr Index kLongestKept = Index{2} * 65536;
constexpr int kDeepestSequence = 64;

}  // namespace

ElementReader::ElementReader(const fs::path& path, Index start, ElementValues& values)
    : stream_(path, std::ios::binary), file_bytes_(static_cast<Index>(fs::file_size(path))), values_(values) {
  stream_.exceptions(std::ios::failbit | std::ios::badbit);
  stream_.seekg(start);
}

gdcm::Tag ElementReader::next_tag() {
  gdcm::Tag tag;
  tag.Read<LittleEndian>(stream_).seekg(-static_cast<Index>(tag.GetLength()), std::ios::cur);
  return tag;
}

ElementHead ElementReader::read_head(bool implicit) {
  gdcm::ExplicitDataElement element;
  if (implicit || next_tag().GetGroup() == kMarkGroup) {
    element.GetTag().Read<LittleEndian>(stream_);
    element.GetVL().Read<LittleEndian>(stream_);
  } else {
    element.ReadPreValue<LittleEndian>(stream_);
  }
  const Index start = stream_.tellg();
  const Index length = element.IsUndefinedLength() ? 0 : Index{element.GetVL()};
  if (length > file_bytes_ - start) throw std::length_error("an element ends past its file");
  return {.tag = element.GetTag().GetElementTag(),
          .value = {start, start + length},
          .is_open = element.IsUndefinedLength(),
          .has_implicit_items = implicit || element.GetVR() == gdcm::VR::UN};
}

void ElementReader::read_value(const ElementHead& head, bool keeps, int depth) {
  const bool is_lut = head.tag == kModalityLut && depth == 0;
  if (head.is_open || is_lut) {
    read_items(head, is_lut, depth + 1);
  } else if (keeps && head.value.size() <= kLongestKept) {
    std::string value(head.value.size(), '\0');
    stream_.read(value.data(), head.value.size());
    values_.try_emplace(head.tag, std::move(value));
  } else {
    stream_.seekg(head.value.end);
  }
}

void ElementReader::read_items(const ElementHead& sequence, bool keeps, int depth) {
  if (depth > kDeepestSequence) throw std::length_error("sequences lie too deep within one another");
  while (sequence.is_open || stream_.tellg() < sequence.value.end) {
    const ElementHead head = read_head(sequence.has_implicit_items);
    if (head.tag == kSequenceEnd) return;
    // An item holds elements, unless it is a piece of a compressed icon.
    if (head.tag >> 16U != kMarkGroup || sequence.tag == kPixelData.tag()) read_value(head, keeps, depth);
  }
}

}  // namespace tomonest::io::dicom
