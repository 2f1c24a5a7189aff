#include "io/formats/vgi.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "io/text/ini.hpp"
#include "io/text/patterns.hpp"
#include "io/text/table.hpp"
#include "io/text/text_file.hpp"
#include "io/text/words.hpp"

namespace tomonest::io {
namespace {

/// The file is INI within {blocks}. Those of cameras and lights use the volume's keys too, so their lines are emptied.
Ini volume_blocks(std::string_view text, const fs::path& path) {
  std::string kept;
  bool in_volume = true;
  for (const std::string_view line : split(text, '\n')) {
    if (trim(line).starts_with('{')) {
      in_volume = lower_case(trim(line)).starts_with("{volume");
    } else if (in_volume) {
      kept += line;
    }
    kept += '\n';
  }
  return {kept, path.string()};
}

Vec3 three_numbers(const Ini& ini, std::string_view section, std::string_view key) {
  const std::string text = ini.text(section, key);
  const Cells cells = cells_of(text, ' ');
  Vec3 numbers;
  for (int axis = 0; axis < 3; ++axis) {
    numbers[axis] = cells.size() == 3 ? io::number_in(cells[axis]).value_or(0) : 0;
    if (!(numbers[axis] > 0 && numbers[axis] < 1e12)) ini.fail(section, key, "expected three positive numbers");
  }
  return numbers;
}

/// The volume's own section stands in for what that of its file leaves out.
std::string_view section_of(const Ini& ini, std::string_view key) {
  return ini.text("file1", key).empty() ? "representation" : "file1";
}

PixelType voxel_type(const Ini& ini) {
  const std::string kind = lower_case(ini.text(section_of(ini, "Datatype"), "Datatype"));
  const Index bits = ini.count(section_of(ini, "BitsPerElement"), "BitsPerElement").value_or(0);
  const std::string stem = kind == "unsigned integer" ? "uint" : kind == "signed integer" ? "int" : kind;
  if (const auto type = find_name<PixelType>(stem + std::to_string(bits))) return *type;
  ini.fail(section_of(ini, "Datatype"), "Datatype",
           fmt::format("'{}' of {} bits is not a type that can be read", kind, bits));
}

/// The file of this name, in any case. Empty unless there is just one.
fs::path beside(const fs::path& path, const std::string& name) {
  const std::vector<fs::path> found = Expander().matches_of(path.parent_path() / escape_pattern(name), false);
  return found.size() == 1 && !name.empty() ? found[0] : fs::path();
}

}  // namespace

VgiHeader parse_vgi(std::string_view text, const fs::path& path) {
  const Ini ini = volume_blocks(text, path);
  if (ini.has_section("file2"))
    throw InputError(path.string() + ": its voxels lie in several files, and only one can be read");
  if (const std::string format = lower_case(ini.text("file1", "FileFormat")); !format.empty() && format != "raw")
    ini.fail("file1", "FileFormat", "only raw voxels can be read");
  if (ini.text("file1", "Mirror").find('1') != kNowhere)
    ini.fail("file1", "Mirror", "a mirrored volume cannot be read");

  VgiHeader header{.info = {.format = "VGI", .type = voxel_type(ini)}};
  const Vec3 size = three_numbers(ini, section_of(ini, "Size"), "Size");
  for (int axis = 0; axis < 3; ++axis) header.info.size[axis] = std::llround(size[axis]);
  require_within_limits(header.info, path);
  const std::optional<double> mm = millimetres_in(ini.text("geometry", "unit"));
  if (mm && !ini.text("geometry", "resolution").empty())
    header.info.spacing = *mm * three_numbers(ini, "geometry", "resolution");

  // The name is often a path on the scanner's own PC.
  const std::string name = ini.text("file1", "Name");
  header.payload = {.path = name.substr(name.find_last_of("/\\") + 1),
                    .offset = static_cast<Index>(ini.number("file1", "SkipHeader").value_or(0)),
                    .big_endian = lower_case(ini.text("file1", "Endian")).starts_with("big")};
  return header;
}

/// `path` is the header, or the voxels beside a header of the same stem.
std::unique_ptr<Image> open_vgi(const fs::path& path) {
  File::open(path);
  const bool is_header = has_ending(path, ".vgi");
  const fs::path other = beside(path, path.stem().string() + (is_header ? ".vol" : ".vgi"));
  const fs::path& header_path = is_header ? path : other;
  if (header_path.empty()) throw InputError(path.string() + ": the .vgi file that describes it is not beside it");
  VgiHeader header = parse_vgi(read_utf8(header_path, 16 * kMiB), header_path);

  fs::path& voxels = header.payload.path;
  const fs::path named = std::exchange(voxels, is_header ? beside(path, voxels.string()) : path);
  if (voxels.empty()) voxels = other;
  if (voxels.empty())
    throw InputError(fmt::format("{}: the file of its voxels, {}, is not beside it", path.string(), named.string()));
  const Index claimed = header.payload.offset + header.info.frame_bytes() * header.info.size[2];
  if (const Index held = File::open(voxels).size(); held != claimed) {
    throw InputError(fmt::format("{} has {} bytes, but {} describes {}; is it cut short, or another volume's?",
                                 voxels.string(), held, header_path.filename().string(), claimed));
  }
  return open_payload(header.info, header.payload, header_path);
}

}  // namespace tomonest::io
