#pragma once

#include <optional>

#include "io/formats/hdf5.hpp"

namespace tomonest::io {

/// Where a Data Exchange or NXtomo file keeps a scan's parts. Each is a dataset's name, or empty.
struct HdfScan {
  std::string format;
  std::string data, flats, darks, image_key, angles, pixel_width, pixel_height;
};

/// If `path` names a dataset, that is `data`, and the rest is looked for around it.
HdfScan find_hdf_scan(const HdfPath& path);

/// In degrees, whatever the dataset's `units`.
std::vector<double> read_hdf_angles(const HdfPath& path);

/// Nothing if the dataset is absent, or has no known unit of length.
std::optional<double> read_hdf_length_mm(const HdfPath& path);

}  // namespace tomonest::io
