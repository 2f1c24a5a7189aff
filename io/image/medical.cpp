#include "io/image/medical.hpp"

#include <itkMetaImageIO.h>
#include <itkNiftiImageIO.h>
#include <itkNrrdImageIO.h>
#include <nifti1_io.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "io/image/itk.hpp"
#include "io/image/raw.hpp"
#include "io/text/text_file.hpp"

namespace tomonest::io {
namespace {

/// The lines of a text header, by lower-case key, and where it ends.
struct Header {
  std::map<std::string, std::string> keys;
  Index bytes = 0;

  bool has(const std::string& key) const { return keys.contains(key); }
  std::string text(const std::string& key) const { return has(key) ? keys.at(key) : ""; }
  std::string word(const std::string& key) const { return lower_case(text(key)); }
  double number(const std::string& key, double otherwise) const { return parse_number(text(key)).value_or(otherwise); }
  Index count(const std::string& key) const { return static_cast<Index>(std::clamp(number(key, 0), -1.0, 1e15)); }
};

/// It ends with the line whose key is `last_key`; for NRRD that is the empty line.
Header read_header(const fs::path& path, char separator, const std::string& last_key) {
  const std::string start = File::open(path).read_some(0, kMiB);
  Header header;
  for (const std::string_view line : split(start, '\n')) {
    header.bytes += std::ssize(line) + 1;
    const std::size_t at = std::min(line.find(separator), line.size());
    const std::string key = lower_case(trim(line.substr(0, at)));
    header.keys[key] = trim(line.substr(std::min(line.find_first_not_of(":=", at), line.size())));
    if (key == last_key) break;
  }
  return header;
}

/// The libraries under these readers keep their errors and settings in globals.
template <class Reader>
ImageInfo read_grey_header(const fs::path& path, const std::string& format) {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  const auto reader = Reader::New();
  ImageInfo info = read_itk_header(*reader, path, format);
  if (reader->GetNumberOfComponents() != 1) throw InputError(path.string() + ": it has more than one value in a voxel");
  return info;
}

fs::path data_file(const fs::path& header, const std::string& name) {
  fs::path path = header.parent_path() / name;
  std::error_code fault;
  if (!fs::exists(path, fault) && (name.starts_with("LIST") || name.find('%') != std::string::npos)) {
    throw InputError(header.string() + ": its pixels are spread over several files; name those by a pattern instead");
  }
  return path;
}

}  // namespace

std::unique_ptr<Image> open_metaimage(const fs::path& path) {
  const Header header = read_header(path, '=', "elementdatafile");
  if (!header.has("elementdatafile") || !header.has("dimsize")) {
    throw InputError(path.string() + ": it is not a MetaImage, or its header is cut short");
  }
  ImageInfo info = read_grey_header<itk::MetaImageIO>(path, "MetaImage");
  if (header.word("binarydata") == "false")
    throw InputError(path.string() + ": its pixels are text; save them as binary");
  if (!header.has("elementspacing") && !header.has("elementsize")) info.spacing.reset();
  if (!header.has("offset") && !header.has("position") && !header.has("origin")) info.origin.reset();
  info.scale = {header.number("elementtointensityfunctionslope", 1),
                header.number("elementtointensityfunctionoffset", 0), header.text("valueunit")};
  const bool local = header.word("elementdatafile") == "local";
  const Index skip = header.count("headersize");
  return open_payload(info,
                      {local ? path : data_file(path, header.text("elementdatafile")),
                       skip != 0 ? skip
                       : local   ? header.bytes
                                 : 0,
                       header.word("binarydatabyteordermsb") == "true" || header.word("elementbyteordermsb") == "true",
                       header.word("compresseddata") == "true"},
                      path);
}

std::unique_ptr<Image> open_nrrd(const fs::path& path) {
  const Header header = read_header(path, ':', "");
  ImageInfo info = read_grey_header<itk::NrrdImageIO>(path, "NRRD");
  const std::string encoding = header.word("encoding");
  if ((encoding != "raw" && encoding != "gzip" && encoding != "gz") ||
      header.count("line skip") + header.count("lineskip") > 0) {
    throw InputError(path.string() + ": only NRRD's raw and gzip encodings, with no line skip, are supported");
  }
  if (!header.has("space directions") && !header.has("spacings")) info.spacing.reset();
  if (!header.has("space origin")) info.origin.reset();
  info.scale = {header.number("value_slope", 1), header.number("value_intercept", 0), header.text("value_unit")};
  const std::string name = header.text("data file") + header.text("datafile");
  const Index skip = header.count("byte skip") + header.count("byteskip");
  Payload payload{name.empty() ? path : data_file(path, name), name.empty() ? header.bytes : 0,
                  header.word("endian") == "big", encoding != "raw"};
  if (payload.compressed) {
    payload.inflated_offset = std::max<Index>(skip, 0);
  } else {
    payload.offset = skip < 0 ? -1 : payload.offset + skip;
  }
  return open_payload(info, payload, path);
}

std::unique_ptr<Image> open_nifti(const fs::path& path) {
  File::open(path);
  ImageInfo info = read_grey_header<itk::NiftiImageIO>(path, "NIfTI");
  // ITK reports scaled pixels as floats, and hides how they are stored.
  int swapped = 0;
  const std::unique_ptr<nifti_1_header, void (*)(void*)> header(nifti_read_header(path.c_str(), &swapped, 1),
                                                                std::free);
  const std::map<int, PixelType> types{{DT_UINT8, PixelType::uint8},     {DT_INT8, PixelType::int8},
                                       {DT_UINT16, PixelType::uint16},   {DT_INT16, PixelType::int16},
                                       {DT_UINT32, PixelType::uint32},   {DT_INT32, PixelType::int32},
                                       {DT_FLOAT32, PixelType::float32}, {DT_FLOAT64, PixelType::float64}};
  if (!header || !types.contains(header->datatype) || !(header->vox_offset >= 0 && header->vox_offset < 1e12F)) {
    throw InputError(path.string() + ": it is not a NIfTI-1 file of integers or floats");
  }
  info.type = types.at(header->datatype);
  if (header->scl_slope != 0 && std::isfinite(header->scl_slope + header->scl_inter)) {
    info.scale = {header->scl_slope, header->scl_inter, ""};
  }
  const std::string_view name(static_cast<const char*>(header->intent_name), sizeof(header->intent_name));
  for (const char* unit : {"1/mm", "HU"}) {
    if (name.substr(0, name.find('\0')) == unit) info.scale.unit = unit;
  }
  const bool compressed = File::open(path).read_some(0, 2) == "\x1F\x8B";
  const Index offset = std::max<Index>(static_cast<Index>(header->vox_offset), sizeof(nifti_1_header));
  return open_payload(info, {path, compressed ? 0 : offset, swapped != 0, compressed, offset}, path);
}

}  // namespace tomonest::io
