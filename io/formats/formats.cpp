#include "io/formats/formats.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/text/patterns.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {

// Each is defined in the file of its format.
Opener open_tiff, open_png, open_metaimage, open_nrrd, open_nifti, open_ome_zarr, open_fits, open_mrc, open_txrm,
    open_hdf_volume, open_dicom, open_vgi;
WriterMaker write_tiff, write_tiff_slices, write_mha, write_mhd, write_nrrd, write_nifti, write_gzipped_nifti,
    write_ome_zarr, write_png_slices, write_hdf, write_dicom_slices;

namespace {

const std::vector<Format>& formats() {
  static const std::vector<Format> all{
      {.name = "TIFF",
       .endings = {".tif", ".tiff"},
       .open = open_tiff,
       .write = write_tiff,
       .write_slices = write_tiff_slices,
       .holds_no_file = true},
      {.name = "TIFF", .endings = {".btf"}, .open = open_tiff, .holds_no_file = true},
      {.name = "PNG",
       .endings = {".png"},
       .open = open_png,
       .write_slices = write_png_slices,
       .holds_no_file = true,
       .types = {PixelType::uint16, PixelType::uint8}},
      {.name = "MetaImage", .endings = {".mha"}, .open = open_metaimage, .write = write_mha, .has_spacing = true},
      {.name = "MetaImage", .endings = {".mhd"}, .open = open_metaimage, .write = write_mhd, .has_spacing = true},
      {.name = "NRRD", .endings = {".nrrd"}, .open = open_nrrd, .write = write_nrrd, .has_spacing = true},
      {.name = "NRRD", .endings = {".nhdr"}, .open = open_nrrd, .has_spacing = true},
      {.name = "NIfTI", .endings = {".nii"}, .open = open_nifti, .write = write_nifti, .has_spacing = true},
      {.name = "NIfTI", .endings = {".nii.gz"}, .open = open_nifti, .write = write_gzipped_nifti, .has_spacing = true},
      {.name = "FITS", .endings = {".fits", ".fit", ".fts", ".fits.fz"}, .open = open_fits, .holds_no_file = true},
      {.name = "MRC", .endings = {".mrc", ".mrcs", ".st", ".ali", ".preali"}, .open = open_mrc},
      {.name = "Zeiss", .endings = {".txrm", ".xrm"}, .open = open_txrm},
      {.name = "OME-Zarr",
       .endings = {".ome.zarr", ".zarr"},
       .open = open_ome_zarr,
       .write = write_ome_zarr,
       .has_spacing = true,
       .folder_markers = {".zgroup", ".zattrs", "zarr.json"}},
      {.name = "HDF5", .endings = {".h5", ".hdf5"}, .open = open_hdf_volume, .write = write_hdf, .only_volumes = true},
      {.name = "VGI", .endings = {".vgi", ".vol"}, .open = open_vgi, .only_volumes = true},
      {.name = "DICOM",
       .endings = {".dcm"},
       .open = open_dicom,
       .write_slices = write_dicom_slices,
       .holds_no_file = true,
       .types = {PixelType::int16, PixelType::uint16},
       .needs_millimetres = true,
       .only_volumes = true},
  };
  return all;
}

std::size_t ending_length(const Format& format, const fs::path& path) {
  for (const std::string& ending : format.endings) {
    if (has_ending(path, ending)) return ending.size();
  }
  return 0;
}

}  // namespace

const Format* format_of(const fs::path& path) {
  for (const Format& format : formats()) {
    if (ending_length(format, path) > 0) return &format;
  }
  return nullptr;
}

const Format* format_of_folder(const fs::path& folder) {
  std::error_code fault;
  for (const Format& format : formats()) {
    for (const std::string& marker : format.folder_markers) {
      if (fs::exists(folder / marker, fault)) return &format;
    }
  }
  return nullptr;
}

std::size_t ending_length(const fs::path& path) {
  const Format* format = format_of(path);
  return format != nullptr ? ending_length(*format, path) : 0;
}

std::string format_names() {
  std::vector<std::string> names;
  for (const Format& format : formats()) {
    if (!format.only_volumes) names.push_back(format.name);
  }
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return fmt::format("{}", fmt::join(names, ", "));
}

WriterMaker& writer_for(const fs::path& path) {
  if (const Format* format = format_of(path)) {
    const bool numbered = NumberedName::parse(path.filename().string()).has_value();
    if (WriterMaker* maker = numbered ? format->write_slices : format->write) return *maker;
  }
  std::vector<std::string> endings;
  std::vector<std::string> series;
  for (const Format& format : formats()) {
    if (format.write != nullptr) endings.push_back(format.endings[0]);
    if (format.write_slices != nullptr) series.push_back("slices/slice_%04d" + format.endings[0]);
  }
  throw InputError("output.volume",
                   fmt::format("{}: a volume's name must end in one of {}, or number its slices as in {}",
                               path.string(), fmt::join(endings, ", "), fmt::join(series, " or ")));
}

PixelType usual_type(const fs::path& path) {
  const Format* format = format_of(path);
  return format == nullptr || format->types.empty() ? PixelType::float32 : format->types[0];
}

void require_storable(const fs::path& path, const ImageInfo& info) {
  writer_for(path);
  const Format& format = *format_of(path);
  if (!format.types.empty() && std::ranges::count(format.types, info.type) == 0) {
    std::vector<std::string> names;
    for (const PixelType type : format.types) names.push_back(name_of(type));
    throw InputError("output.type", fmt::format("{}: {} stores the type {}, and not {}", path.string(), format.name,
                                                fmt::join(names, " or "), name_of(info.type)));
  }
  if (format.needs_millimetres && info.in_pixels) {
    throw InputError(
        fmt::format("{}: {} states lengths in mm, and the voxel's size is not known. Give "
                    "geometry.pixel_mm, or convert's --voxel-mm",
                    path.string(), format.name));
  }
}

}  // namespace tomonest::io
