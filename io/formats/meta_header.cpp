#include "io/formats/meta_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>

#include "io/text/text_file.hpp"
#include "reconstruction/core/error.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest::io {
namespace {

// MetaIO does not check its own limits. It takes 32 KiB for each line, copies keys and the values of four of them into
// 255 bytes, and has room for ten dimensions.
constexpr std::size_t kMostHeaderLines = 4096;
constexpr std::size_t kLongestText = 254;
constexpr std::array<std::string_view, 4> kTextKeys{"Comment", "Name", "ObjectType", "ObjectSubType"};
constexpr int kMostDimensions = 10;

/// MetaIO passes over a key with other capitals, or after a line with no "=". Without these, the values would be wrong.
constexpr std::array kPixelKeys{"BinaryData",
                                "BinaryDataByteOrderMSB",
                                "ElementByteOrderMSB",
                                "CompressedData",
                                "HeaderSize",
                                "ElementToIntensityFunctionSlope",
                                "ElementToIntensityFunctionOffset"};

[[noreturn]] void refuse(const fs::path& path, const std::string& cause) {
  throw InputError(path.string() + ": " + cause);
}

/// The header's keys in lower case, once it is known to be within MetaIO's limits.
std::set<std::string> check_limits(const fs::path& path) {
  const std::string start = File::open(path).read_some(0, kMiB);
  std::vector<std::string_view> lines = split(start, '\n');
  const auto last = std::find_if(lines.begin(), lines.end(),
                                 [](std::string_view line) { return trim(line).starts_with("ElementDataFile"); });
  if (last == lines.end()) refuse(path, "it is not a MetaImage, or its header is cut short");
  lines.erase(last + 1, lines.end());
  if (lines.size() > kMostHeaderLines) refuse(path, fmt::format("its header has more than {} lines", kMostHeaderLines));

  std::set<std::string> keys;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string_view key = trim(lines[i].substr(0, lines[i].find_first_of("=:")));
    const std::string_view value = trim(lines[i].substr(lines[i].find_first_of("=:") + 1));
    const bool is_text = std::find(kTextKeys.begin(), kTextKeys.end(), key) != kTextKeys.end();
    if (key.size() > kLongestText || (is_text && value.size() > kLongestText)) {
      refuse(path, fmt::format("line {} of its header is too long; ITK has room for {} bytes", i + 1, kLongestText));
    }
    const double number = parse_number(value).value_or(0);
    if (key == "NDims" && (number < 1 || number > kMostDimensions)) {
      refuse(path, fmt::format("its NDims must be from 1 to {}", kMostDimensions));
    }
    keys.insert(lower_case(key));
  }
  return keys;
}

}  // namespace

MetaHeader::MetaHeader(const fs::path& path) {
  const std::set<std::string> keys = check_limits(path);
  std::ifstream stream(path, std::ios::binary);
  if (!ReadStream(0, &stream, false)) refuse(path, "its MetaImage header lacks a key, or has a line that is not valid");
  bytes_ = stream.good() ? static_cast<Index>(stream.tellg()) : static_cast<Index>(fs::file_size(path));

  for (const char* key : kPixelKeys) {
    if (keys.contains(lower_case(key)) && field(key) == nullptr) {
      refuse(path, fmt::format("ITK passes over its {}; check the capitals, and that the line before has an '='", key));
    }
  }
  // Of the two keys for the byte order, MetaIO heeds BinaryDataByteOrderMSB.
  if (const MET_FieldRecordType* order = field("ElementByteOrderMSB")) {
    const char initial = *reinterpret_cast<const char*>(order->value);
    const bool big_endian = initial == 'T' || initial == 't' || initial == '1';
    if (big_endian != BinaryDataByteOrderMSB()) {
      refuse(path, "its ElementByteOrderMSB and BinaryDataByteOrderMSB disagree; remove the wrong one");
    }
  }
}

bool MetaHeader::has_any(std::initializer_list<const char*> keys) {
  return std::any_of(keys.begin(), keys.end(), [&](const char* key) { return field(key) != nullptr; });
}

std::string MetaHeader::extra_entry(std::string_view key) {
  for (int i = 0; i < GetNumberOfAdditionalReadFields(); ++i) {
    if (key == GetAdditionalReadFieldName(i)) return as_utf8(GetAdditionalReadFieldValue(i));
  }
  return "";
}

const MET_FieldRecordType* MetaHeader::field(const char* key) {
  const MET_FieldRecordType* found = MET_GetFieldRecord(key, &m_Fields);
  return found != nullptr && found->defined ? found : nullptr;
}

}  // namespace tomonest::io
