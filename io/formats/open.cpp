#include "io/formats/open.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "io/formats/formats.hpp"
#include "io/formats/hdf5.hpp"
#include "io/guard/partial.hpp"
#include "io/image/oriented.hpp"
#include "io/text/numbered_files.hpp"
#include "io/text/patterns.hpp"
#include "reconstruction/error.hpp"

namespace tomonest::io {
namespace {

/// Of the first kind that it has.
std::vector<fs::path> slices_in(const fs::path& folder) {
  for (const char* pattern : {"*.tif*", "*.dcm", "*.png"}) {
    if (!Expander().matches_of(folder / pattern, false).empty()) return expand(folder / pattern);
  }
  throw InputError(folder.string() + " is a folder with no slices in .tif, .dcm or .png files");
}

std::unique_ptr<Image> open_slices(const fs::path& name) {
  if (const std::optional<HdfPath> hdf = HdfPath::parse(name.string()))
    return hdf->dataset.empty() && format_of(name) != nullptr ? format_of(name)->open(name) : open_image(name);
  if (const Format* format = format_of_folder(name)) return format->open(name);
  std::vector<fs::path> files = fs::is_directory(name) ? slices_in(name) : expand(name);
  if (files.size() > 1) std::erase_if(files, [](const fs::path& file) { return has_ending(file, ".resolved.yaml"); });
  if (files.empty()) throw InputError("no volume matches " + name.string());
  if (files[0] != fs::absolute(name)) require_published(files[0]);
  const Format* format = format_of(files[0]);
  if (format != nullptr && format->places_slices) return open_placed_slices(files);
  require_unbroken_numbers(files);
  return open_stack(files);
}

}  // namespace

bool is_image_name(const fs::path& path) {
  const Format* format = format_of(path);
  return format != nullptr && !format->only_volumes;
}

std::unique_ptr<Image> open_image(const fs::path& path, const std::optional<RawFormat>& raw) {
  if (raw && !is_image_name(path)) return open_raw(path, *raw);
  if (const std::optional<HdfPath> hdf = HdfPath::parse(path.string())) {
    if (hdf->dataset.empty()) throw InputError(path.string() + ": name the dataset too, as in file.h5:/exchange/data");
    return open_hdf(*hdf);
  }
  if (const Format* format = format_of(path)) return format->open(path);
  throw InputError(fmt::format("{}: the ending is not that of {} or HDF5; headerless projections need the key raw",
                               path.string(), format_names()));
}

std::unique_ptr<Image> open_volume(const fs::path& path) {
  std::unique_ptr<Image> image = open_slices(path.has_filename() ? path : path.parent_path());
  return oriented(std::move(image));
}

}  // namespace tomonest::io
