#pragma once

#include <optional>

#include "io/formats/hdf5.hpp"

namespace tomonest::io {

/// Where a Data Exchange or NXtomo file keeps a scan's parts. Each is a dataset's name, or empty.
struct HdfScan {
  std::string format;
  std::string data, flats, darks, image_key, angles, pixel_width, pixel_height;
  /// NXtomo's groups.
  std::string detector, sample;
  /// The file says that `data` is stored detector row by detector row.
  bool sinograms = false;
};

/// If `path` names a dataset, that is `data`, and the rest is looked for around it.
HdfScan find_hdf_scan(const HdfPath& path);

/// In degrees, whatever the dataset's `units`.
std::vector<double> read_hdf_angles(const HdfPath& path);

/// A pixel's width and height. Nothing if the file does not state them in a known unit.
std::optional<std::pair<double, double>> read_hdf_pixel_mm(const fs::path& file, const HdfScan& scan);

/// What phase retrieval needs, as far as the file states it in a known unit.
std::optional<double> read_hdf_energy_kev(const fs::path& file, const HdfScan& scan);
std::optional<double> read_hdf_distance_mm(const fs::path& file, const HdfScan& scan);

/// NXtomo's kind of each frame: 0 for a projection, 1 for a flat, 2 for a dark. The images that `image_key_control`
/// marks as checks on the scan are 3, which is invalid.
std::vector<double> read_image_key(const HdfPath& path);

}  // namespace tomonest::io
