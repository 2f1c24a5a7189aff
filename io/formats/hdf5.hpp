#pragma once

#include <optional>

#include "io/image/image.hpp"

namespace tomonest::io {

/// "file.h5:/dataset", taken apart. `dataset` is empty if only the file is named.
struct HdfPath {
  fs::path file;
  std::string dataset;

  /// Nothing unless `text` has one of HDF5's endings, before its end or before ":/".
  static std::optional<HdfPath> parse(const std::string& text);
  std::string text() const { return file.string() + ":" + dataset; }
};

/// A dataset of frames x rows x columns, or of one frame.
std::unique_ptr<Image> open_hdf(const HdfPath& path);

struct HdfNumbers {
  std::vector<double> values;
  /// The `units` attribute, in lower case.
  std::string units;
};

HdfNumbers read_hdf_numbers(const HdfPath& path);

/// False also where a link on the way dangles.
bool hdf_dataset_exists(const HdfPath& path);

/// The names in a group; none if it is not one.
std::vector<std::string> list_hdf_group(const HdfPath& path);

}  // namespace tomonest::io
