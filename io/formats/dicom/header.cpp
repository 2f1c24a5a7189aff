// GDCM decodes one element at a time here. Its reader of whole files ends the process on many damaged ones, where the
// library is built with assertions, as Debian's is. The elements' decoders are templates, which we build without them.
#ifndef NDEBUG
#define NDEBUG
#endif
#include "io/formats/dicom/header.hpp"

#include <fmt/format.h>
#include <gdcmDataSet.h>
#include <gdcmExplicitDataElement.h>
#include <gdcmImplicitDataElement.h>
#include <gdcmSequenceOfItems.h>
#include <gdcmSwapper.h>

#include <fstream>
#include <utility>

#include "io/text/text_file.hpp"
#include "reconstruction/error.hpp"

namespace tomonest::io::dicom {
namespace {

using LittleEndian = gdcm::SwapperNoOp;
using Values = std::map<std::uint32_t, std::string>;

constexpr Index kPreambleBytes = 128;
constexpr std::string_view kMark = "DICM";
/// Longer values outside the Modality LUT are passed over.
constexpr Index kLongestKept = 1024;
constexpr std::uint16_t kMetaGroup = 0x0002;
constexpr Attribute kTransferSyntax{0x0002, 0x0010, gdcm::VR::UI};
constexpr Attribute kModalityLut{0x0028, 0x3000, gdcm::VR::SQ};

void keep(const gdcm::DataElement& element, Values& values) {
  if (const gdcm::ByteValue* value = element.GetByteValue())
    values[element.GetTag().GetElementTag()].assign(value->GetPointer(), value->GetLength());
}

/// Keeps the attributes of the items of the sequence whose head has been read.
template <class Element>
void keep_items(std::istream& stream, gdcm::VL length, Values& values) {
  gdcm::SequenceOfItems items;
  items.SetLength(length);
  items.Read<Element, LittleEndian>(stream);
  for (const gdcm::Item& item : items.Items) {
    for (const gdcm::DataElement& element : item.GetNestedDataSet().GetDES()) keep(element, values);
  }
}

bool meta_goes_on(std::istream& stream) {
  gdcm::Tag next;
  next.Read<LittleEndian>(stream).seekg(-static_cast<Index>(next.GetLength()), std::ios::cur);
  return next.GetGroup() == kMetaGroup;
}

std::string spelt(Attribute attribute) { return fmt::format("({:04X},{:04X})", attribute.group, attribute.element); }

}  // namespace

bool has_mark(const fs::path& path) { return File::open(path).read_some(kPreambleBytes, kMark.size()) == kMark; }

Header::Header(const fs::path& path) : path_(path) {
  if (!has_mark(path)) refuse("it is not a DICOM file");
  try {
    std::ifstream stream;
    stream.exceptions(std::ios::failbit | std::ios::badbit);
    stream.open(path, std::ios::binary);
    stream.seekg(kPreambleBytes + std::ssize(kMark));
    const auto file_bytes = static_cast<Index>(fs::file_size(path));
    read_elements<gdcm::ExplicitDataElement>(stream, file_bytes, true);
    const std::string syntax = text(kTransferSyntax);
    if (syntax == "1.2.840.10008.1.2") {
      read_elements<gdcm::ImplicitDataElement>(stream, file_bytes, false);
    } else if (syntax == "1.2.840.10008.1.2.1") {
      read_elements<gdcm::ExplicitDataElement>(stream, file_bytes, false);
    } else {
      refuse("its pixels are compressed or big-endian; gdcmconv --raw makes them plain");
    }
  } catch (const InputError&) {
    throw;
  } catch (...) {  // GDCM throws bare texts too
    refuse("its header is damaged or cut short");
  }
}

template <class Element>
void Header::read_elements(std::istream& stream, Index file_bytes, bool only_meta) {
  for (std::uint32_t last_tag = 0; only_meta ? meta_goes_on(stream) : stream.tellg() < file_bytes;) {
    Element element;
    element.template ReadPreValue<LittleEndian>(stream);
    const std::uint32_t tag = element.GetTag().GetElementTag();
    const Index start = stream.tellg();
    // A value of open length ends at a mark.
    const Index length = element.IsUndefinedLength() ? 0 : Index{element.GetVL()};
    if (tag <= std::exchange(last_tag, tag) || length > file_bytes - start) refuse("it is damaged or cut short");
    if (tag == kPixelData.tag()) {
      pixel_bytes_ = {start, start + length};
      return;
    }
    if (tag == kModalityLut.tag() && element.GetVR() == gdcm::VR::UN) {
      keep_items<gdcm::ImplicitDataElement>(stream, element.GetVL(), values_);
    } else if (tag == kModalityLut.tag()) {
      keep_items<Element>(stream, element.GetVL(), values_);
    } else if (length > kLongestKept || (length > 0 && element.GetVR() == gdcm::VR::SQ)) {
      stream.seekg(start + length);
    } else {
      element.template ReadValue<LittleEndian>(stream);
      keep(element, values_);
    }
  }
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
