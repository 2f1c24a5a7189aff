#pragma once

#include <optional>

#include "io/image/image.hpp"

namespace tomonest::io {

/// "file.h5:/dataset", taken apart. `dataset` is empty if only the file is named.
struct HdfPath {
  fs::path file;
  std::string dataset;
  /// Of a dataset with four axes, the place along the first.
  std::optional<Index> time_point;

  /// Nothing unless `text` has one of HDF5's endings, before its end or before ":/".
  static std::optional<HdfPath> parse(const std::string& text);
  std::string text() const { return file.string() + ":" + dataset; }
};

/// A dataset of frames x rows x columns, or of one frame.
std::unique_ptr<Image> open_hdf(const HdfPath& path);

/// The first side of a dataset with four axes, and 0 for any other.
Index count_time_points(const HdfPath& path);

struct HdfNumbers {
  std::vector<double> values;
  /// The `units` attribute, in lower case.
  std::string units;
};

HdfNumbers read_hdf_numbers(const HdfPath& path);

/// An attribute of a dataset or a group that is one text or one number, in lower case. Otherwise empty.
std::string read_hdf_attribute(const HdfPath& path, const char* name);
/// The attribute `vector`, by which NeXus gives a transformation its axis.
std::optional<Vec3> read_hdf_vector_attribute(const HdfPath& path);

/// False also where a link on the way dangles.
bool hdf_dataset_exists(const HdfPath& path);
/// True also for a dataset that cannot be opened, and for a link to one.
bool hdf_dataset_is_claimed(const HdfPath& path);

/// The names in a group; none if it is not one.
std::vector<std::string> list_hdf_group(const HdfPath& path);

struct HdfEntry {
  std::string name;
  /// The slowest first.
  std::vector<Index> sides;
  /// Set for a link that cannot be followed.
  std::string missing_file;
};

std::vector<HdfEntry> list_hdf_datasets(const fs::path& path);
/// Every name by which the file leads to this dataset. None if it cannot be opened.
std::vector<std::string> list_hdf_aliases(const HdfPath& path);

}  // namespace tomonest::io
