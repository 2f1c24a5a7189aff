#include "io/formats/open.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "io/formats/dicom/series.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/hdf5.hpp"
#include "io/formats/series.hpp"
#include "io/guard/partial.hpp"
#include "io/image/adapters.hpp"
#include "io/text/numbered_files.hpp"
#include "io/text/patterns.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace {

/// Of the first kind that it has.
std::vector<fs::path> slices_in(const fs::path& folder) {
  Expander expander;
  if (!expander.matches_of(folder / "*.tif*", false).empty()) return expander.expand(folder / "*.tif*");
  std::vector<fs::path> files = expander.matches_of(folder / "*", false);
  std::erase_if(files, [](const fs::path& file) { return !dicom::is_dicom(file); });
  if (!files.empty()) return files;
  if (!expander.matches_of(folder / "*.png", false).empty()) return expander.expand(folder / "*.png");
  throw InputError(folder.string() + " is a folder with no slices in TIFF, DICOM or PNG files");
}

/// `series` is the DICOM series that was chosen, if any.
std::unique_ptr<Image> open_files(const fs::path& name, const std::string& series) {
  const bool is_folder = fs::is_directory(name);
  std::vector<fs::path> files = is_folder ? slices_in(name) : expand(name);
  if (files.size() > 1) std::erase_if(files, [](const fs::path& file) { return has_ending(file, ".resolved.yaml"); });
  if (files.empty()) throw InputError("no volume matches " + name.string());
  if (files[0] != fs::absolute(name)) require_published(files[0]);
  if (!series.empty() || dicom::is_dicom(files[0])) return dicom::open_series(files, name, series);
  if (is_folder) require_one_series(files);
  require_unbroken_numbers(files);
  return open_slices(files);
}

std::unique_ptr<Image> open_as_stored(const fs::path& name) {
  if (const std::optional<HdfPath> hdf = HdfPath::parse(name.string()))
    return unchanging(hdf->dataset.empty() && format_of(name) != nullptr ? format_of(name)->open(name)
                                                                         : open_image(name));
  if (const Format* format = format_of_folder(name)) return unchanging(format->open(name));
  const std::string text = name.string();
  const std::size_t colon = text.find_last_not_of("0123456789.");
  const bool names_series = colon != std::string::npos && text[colon] == ':' && !fs::exists(name);
  return names_series ? open_files(text.substr(0, colon), text.substr(colon + 1)) : open_files(name, "");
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
  std::unique_ptr<Image> image = open_as_stored(path.has_filename() ? path : path.parent_path());
  if (!image->info().absences.empty()) {
    const auto& [slices, cause] = image->info().absences.front();
    throw InputError(
        fmt::format("{} lacks the slices {} to {}: {}", path.string(), slices.begin, slices.end - 1, cause));
  }
  return oriented(std::move(image));
}

}  // namespace tomonest::io
