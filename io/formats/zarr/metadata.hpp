#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "io/formats/zarr/array.hpp"
#include "io/image/image.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/core/error.hpp"

// The JSON that describes a group or an array. An array's is `.zarray` in Zarr 2, and `zarr.json` in Zarr 3.
namespace tomonest::io::zarr {

/// Calls `use` with the parsed file, and blames the file for whatever is missing from it.
template <class Use>
auto with_json(const fs::path& path, const Use& use) {
  try {
    return use(nlohmann::json::parse(read_file(path, 16 * kMiB)));
  } catch (const nlohmann::json::exception& error) {
    throw InputError(fmt::format("{}: it is not metadata of OME-Zarr 0.4 or 0.5 ({})", path.string(), error.what()));
  }
}

/// `path` is the JSON file.
Array open_array(const fs::path& path, const Axes& axes);
/// Makes the folder and the `.zarray` of an array of ours.
void create_array(const Array& array);

/// Writes the group's own files, of OME-Zarr 0.4. Level n is the folder "n", averaged by 2^n.
void write_ome_metadata(const fs::path& path, const ImageInfo& info, int levels);

}  // namespace tomonest::io::zarr
