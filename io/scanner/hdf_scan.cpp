#include "io/scanner/hdf_scan.hpp"

#include <fmt/format.h>

#include <optional>

#include "io/formats/imagej.hpp"
#include "reconstruction/error.hpp"

namespace tomonest::io {
namespace {

std::string first_existing(const fs::path& file, std::initializer_list<std::string> names) {
  for (const std::string& name : names) {
    if (hdf_dataset_exists({file, name})) return name;
  }
  return "";
}

HdfScan exchange_datasets(const fs::path& file, const std::string& group) {
  const auto in_group = [&](const char* name) { return first_existing(file, {group + "/" + name}); };
  const auto pixel = [&](const std::string& axis) {
    const std::string detector = "/measurement/instrument/detector/";
    return first_existing(file, {detector + "actual_pixel_size_" + axis, detector + axis + "_actual_pixel_size"});
  };
  return {.format = "Data Exchange",
          .data = in_group("data"),
          .flats = in_group("data_white"),
          .darks = in_group("data_dark"),
          .angles = in_group("theta"),
          .pixel_width = pixel("x"),
          .pixel_height = pixel("y")};
}

HdfScan nexus_datasets(const fs::path& file, const std::string& entry) {
  const auto find = [&](const std::string& name, const char* group) {
    return first_existing(file, {entry + group + name, entry + "/data/" + name});
  };
  const char* detector = "/instrument/detector/";
  return {.format = "NXtomo",
          .data = find("data", detector),
          .image_key = find("image_key", detector),
          .angles = find("rotation_angle", "/sample/"),
          .pixel_width = find("x_pixel_size", detector),
          .pixel_height = find("y_pixel_size", detector)};
}

std::vector<HdfScan> nexus_entries(const fs::path& file) {
  std::vector<HdfScan> found;
  const auto consider = [&](const std::string& entry) {
    const HdfScan datasets = nexus_datasets(file, entry);
    if (!datasets.image_key.empty() || !datasets.angles.empty()) found.push_back(datasets);
    return !datasets.image_key.empty() && !datasets.angles.empty();
  };
  for (const std::string& entry : list_hdf_group({file, "/"})) {
    if (consider("/" + entry)) continue;
    for (const std::string& inner : list_hdf_group({file, "/" + entry})) consider(fmt::format("/{}/{}", entry, inner));
  }
  return found;
}

}  // namespace

HdfScan find_hdf_scan(const HdfPath& path) {
  const std::string named = path.dataset.empty() || path.dataset.starts_with('/') ? path.dataset : "/" + path.dataset;
  const std::vector<HdfScan> entries = nexus_entries(path.file);
  if (!named.empty()) {
    HdfScan datasets = exchange_datasets(path.file, named.substr(0, named.rfind('/')));
    for (const HdfScan& entry : entries) {
      const std::string& known = entry.image_key.empty() ? entry.angles : entry.image_key;
      const std::string root = known.substr(0, known.find('/', 1) + 1);
      if (named.starts_with(root)) datasets = entry;
    }
    datasets.data = named;
    return datasets;
  }
  if (HdfScan datasets = exchange_datasets(path.file, "/exchange"); !datasets.data.empty()) return datasets;
  std::vector<std::string> stacks;
  for (const HdfScan& entry : entries) {
    if (!entry.data.empty()) stacks.push_back(entry.data);
  }
  if (stacks.size() == 1) return find_hdf_scan({path.file, stacks[0]});
  if (stacks.size() > 1) {
    throw InputError(fmt::format("{} holds several scans ({}); name one, as in file.h5:{}", path.file.string(),
                                 fmt::join(stacks, ", "), stacks[0]));
  }
  throw InputError(path.file.string() +
                   (entries.empty() ? " is neither Data Exchange nor NXtomo; name the dataset, as in file.h5:/data"
                                    : ": its NXtomo entry has no frames; is the file that it links to missing?"));
}

std::vector<double> read_hdf_angles(const HdfPath& path) {
  HdfNumbers angles = read_hdf_numbers(path);
  if (angles.units.starts_with("rad")) {
    for (double& angle : angles.values) angle = degrees(angle);
  }
  return angles.values;
}

std::optional<double> read_hdf_length_mm(const HdfPath& path) {
  if (path.dataset.empty()) return std::nullopt;
  const HdfNumbers length = read_hdf_numbers(path);
  const std::optional<double> unit = millimetres_in(length.units);
  return unit && length.values[0] > 0 ? std::optional(*unit * length.values[0]) : std::nullopt;
}

}  // namespace tomonest::io
