#include "io/scanner/hdf_scan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "io/text/heading.hpp"
#include "io/text/text_file.hpp"
#include "io/text/words.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace {

std::string first_existing(const fs::path& file, std::initializer_list<std::string> names) {
  for (const std::string& name : names) {
    if (hdf_dataset_exists({file, name})) return name;
  }
  return "";
}

/// One that cannot be opened counts too, so that its fault is named and the scan does not go without it.
std::string first_claimed(const fs::path& file, std::initializer_list<std::string> names) {
  std::string found = first_existing(file, names);
  for (const std::string& name : names) {
    if (found.empty() && hdf_dataset_is_claimed({file, name})) found = name;
  }
  return found;
}

HdfScan exchange_datasets(const fs::path& file, const std::string& group) {
  const auto in_group = [&](const char* name) { return first_claimed(file, {group + "/" + name}); };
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
  // Diamond's files have the keys beside the frames, in a group named after the detector.
  const auto find = [&](const std::string& name, const char* group) {
    return first_claimed(file, {entry + group + name, entry + "/data/" + name, entry + "/" + name});
  };
  const char* detector = "/instrument/detector/";
  // ESRF gives the camera's own pitch under the detector, and the one that it has at the sample under that.
  const auto pixel = [&](const std::string& name) {
    return first_existing(file, {entry + "/sample/" + name, entry + detector + name, entry + "/data/" + name});
  };
  return {.format = "NXtomo",
          .data = find("data", detector),
          .image_key = find("image_key", detector),
          .angles = find("rotation_angle", "/sample/"),
          .pixel_width = pixel("x_pixel_size"),
          .pixel_height = pixel("y_pixel_size"),
          .detector = entry + detector,
          .sample = entry + "/sample/"};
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
  // Beside a whole entry, an NXdata group holds only links to its parts.
  const auto is_whole = [](const HdfScan& scan) {
    return !scan.data.empty() && !scan.image_key.empty() && !scan.angles.empty();
  };
  const auto root_of = [](const HdfScan& scan) { return scan.sample.substr(0, scan.sample.find('/', 1)); };
  const std::vector<HdfScan> all = found;
  std::erase_if(found, [&](const HdfScan& scan) {
    return !is_whole(scan) && std::any_of(all.begin(), all.end(), [&](const HdfScan& other) {
      return is_whole(other) && root_of(other) == root_of(scan);
    });
  });
  return found;
}

/// The keys beside the frames, under this name of theirs or under any other.
std::string image_key_beside(const HdfPath& frames) {
  const auto beside = [&](const std::string& name) {
    return first_claimed(frames.file, {name.substr(0, name.rfind('/')) + "/image_key"});
  };
  if (std::string key = beside(frames.dataset); !key.empty()) return key;
  for (const std::string& name : list_hdf_aliases(frames)) {
    if (std::string key = beside(name); !key.empty()) return key;
  }
  return "";
}

/// Data Exchange may keep a stack as sinograms, and then says so.
bool holds_sinograms(const HdfPath& path) {
  const std::string axes = hdf_dataset_exists(path) ? read_hdf_attribute(path, "axes") : "";
  const std::vector<std::string_view> names = split(axes, ':');
  if (names.size() != 3) return false;
  if (trim(names[1]) != "x" && trim(names[0]) != "x") return trim(names[0]) == "y";
  throw InputError(
      fmt::format("{} has the axes '{}', but only theta:y:x and y:theta:x can be read; save it in such an order",
                  path.text(), axes));
}

/// Nothing without a unit. The formats' default is the metre, but writers leave out millimetres and micrometres too.
std::optional<double> read_length_mm(const fs::path& file, const std::string& dataset) {
  if (dataset.empty()) return std::nullopt;
  const HdfNumbers length = read_hdf_numbers({file, dataset});
  const std::optional<double> unit = millimetres_in(length.units);
  return unit && length.values[0] > 0 ? std::optional(*unit * length.values[0]) : std::nullopt;
}

/// For a user who must choose.
std::string list_stacks(const fs::path& file) {
  constexpr std::size_t kMostListed = 20;
  std::vector<std::string> stacks;
  std::vector<std::string> others;
  for (const HdfEntry& entry : list_hdf_datasets(file)) {
    if (!entry.missing_file.empty())
      stacks.push_back(fmt::format("{} (in {}, which is missing)", entry.name, entry.missing_file));
    if (!entry.sides.empty())
      (entry.sides.size() > 1 ? stacks : others)
          .push_back(fmt::format("{} ({})", entry.name, fmt::join(entry.sides, " x ")));
  }
  stacks.insert(stacks.end(), others.begin(), others.end());
  const bool cut = stacks.size() > kMostListed;
  stacks.resize(std::min(stacks.size(), kMostListed));
  return stacks.empty() ? "It holds no dataset"
                        : fmt::format("It holds {}{}", fmt::join(stacks, ", "), cut ? " and more" : "");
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
    const std::string beside = image_key_beside({path.file, named});
    if (!beside.empty()) datasets.image_key = beside;
    datasets.sinograms = holds_sinograms({path.file, named});
    return datasets;
  }
  if (HdfScan datasets = exchange_datasets(path.file, "/exchange"); !datasets.data.empty())
    return find_hdf_scan({path.file, datasets.data});
  std::vector<std::string> stacks;
  for (const HdfScan& entry : entries) {
    if (!entry.data.empty() && std::ranges::count(stacks, entry.data) == 0) stacks.push_back(entry.data);
  }
  if (stacks.size() == 1) return find_hdf_scan({path.file, stacks[0]});
  if (stacks.size() > 1) {
    throw InputError(fmt::format("{} holds several scans ({}); name one, as in file.h5:{}", path.file.string(),
                                 fmt::join(stacks, ", "), stacks[0]));
  }
  throw InputError(
      fmt::format("{} {}; name the dataset of the projections, as in file.h5:/data. {}", path.file.string(),
                  entries.empty() ? "is neither Data Exchange nor NXtomo" : "has no frames in its NXtomo entry",
                  list_stacks(path.file)));
}

std::vector<double> read_hdf_angles(const HdfPath& path) {
  HdfNumbers angles = read_hdf_numbers(path);
  const double unit = Heading(angles.units).unit.value_or(1);
  for (double& angle : angles.values) angle = in_degrees(angle, unit);
  return angles.values;
}

std::optional<std::pair<double, double>> read_hdf_pixel_mm(const fs::path& file, const HdfScan& scan) {
  const std::optional<double> width = read_length_mm(file, scan.pixel_width);
  if (!width) return std::nullopt;
  return std::pair{*width, read_length_mm(file, scan.pixel_height).value_or(*width)};
}

std::optional<double> read_hdf_energy_kev(const fs::path& file, const HdfScan& scan) {
  const std::string entry = scan.sample.substr(0, scan.sample.rfind("/sample/"));
  const std::string dataset = first_existing(
      file, {entry + "/instrument/beam/incident_energy", entry + "/beam/incident_energy",
             entry + "/instrument/monochromator/energy", "/measurement/instrument/monochromator/energy"});
  if (dataset.empty()) return std::nullopt;
  const HdfNumbers energy = read_hdf_numbers({file, dataset});
  if (!(energy.values[0] > 0) || (energy.units != "kev" && energy.units != "ev")) return std::nullopt;
  return energy.values[0] / (energy.units == "ev" ? 1000 : 1);
}

std::optional<double> read_hdf_distance_mm(const fs::path& file, const HdfScan& scan) {
  const std::string instrument = "/measurement/instrument/";
  const std::string detector = scan.detector.empty() ? instrument + "detector/" : scan.detector;
  // The propagation distance allows for a source that is near, and the detector's own does not.
  return read_length_mm(file, first_existing(file, {scan.sample + "propagation_distance", detector + "distance",
                                                    instrument + "camera_motor_stack/setup/camera_distance",
                                                    instrument + "detector_motor_stack/setup/z"}));
}

std::vector<double> read_image_key(const HdfPath& path) {
  std::vector<double> kinds = read_hdf_numbers(path).values;
  const HdfPath control{path.file, path.dataset + "_control"};
  const std::vector<double> marks =
      hdf_dataset_exists(control) ? read_hdf_numbers(control).values : std::vector<double>();
  for (std::size_t i = 0; marks.size() == kinds.size() && i < kinds.size(); ++i) {
    if (marks[i] == -1) kinds[i] = 3;
  }
  return kinds;
}

}  // namespace tomonest::io
