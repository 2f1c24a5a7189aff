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

/// The detector's flips, as NXtomo states them. Throws for a turn of it that is no flip.
Orientation read_detector_flips(const fs::path& file, const HdfScan& scan);

/// The way of a sample that may have moved along the axis. The file does not settle in which sense.
struct Translation {
  /// The dataset's.
  std::string name;
  /// For each frame that was asked for, from halfway between the first and the last.
  std::vector<double> mm;
  double travel_mm = 0;
};

/// Nothing if the sample stays within `tolerance_mm` over `frames`. Throws an InputError if it moves sideways.
std::optional<Translation> read_translation(const fs::path& file, const HdfScan& scan, const std::vector<Index>& frames,
                                            Index frame_count, double tolerance_mm);

}  // namespace tomonest::io
