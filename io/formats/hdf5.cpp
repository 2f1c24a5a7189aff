#include "io/formats/hdf5.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/formats/hdf5/datasets.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace {

using hdf::Id;

std::string word_attribute(const Id& dataset, const char* name) {
  return lower_case(hdf::text_attribute(dataset, name));
}

std::vector<std::string> names_in(const Id& file, const std::string& name) {
  const Id group(H5Gopen2(*file, name.empty() ? "/" : name.c_str(), H5P_DEFAULT));
  std::vector<std::string> names;
  const auto add = [](hid_t /*group*/, const char* link, const H5L_info_t* /*about*/, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(link);
    return 0;
  };
  if (group) H5Literate(*group, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names);
  return names;
}

}  // namespace

std::optional<HdfPath> HdfPath::parse(const std::string& text) {
  const std::string lower = lower_case(text);
  for (const std::string ending : {".h5", ".hdf5", ".hdf", ".nxs", ".nx", ".nx5"}) {
    const std::size_t at = lower.rfind(ending + ":");
    std::error_code fault;
    const bool in_folder_name = at != std::string::npos && fs::is_directory(text.substr(0, text.find('/', at)), fault);
    if (at != std::string::npos && !in_folder_name)
      return HdfPath{text.substr(0, at + ending.size()), text.substr(at + ending.size() + 1)};
    if (lower.ends_with(ending)) return HdfPath{text, ""};
  }
  return std::nullopt;
}

HdfNumbers read_hdf_numbers(const HdfPath& path) {
  const auto lock = hdf::enter();
  const Id dataset = hdf::open_dataset(path);
  const hssize_t count = H5Sget_simple_extent_npoints(*Id(H5Dget_space(*dataset)));
  if (count < 1 || count > kMaxViews)
    throw InputError(fmt::format("{} holds {} values, not 1 to {}", path.text(), count, kMaxViews));
  hdf::require_sources(dataset, 0);
  HdfNumbers numbers{std::vector<double>(count), word_attribute(dataset, "units")};
  if (numbers.units.empty()) numbers.units = word_attribute(dataset, "unit");
  if (H5Dread(*dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers.values.data()) < 0) {
    throw InputError(path.text() + " does not hold numbers");
  }
  return numbers;
}

std::string read_hdf_attribute(const HdfPath& path, const char* name) {
  const auto lock = hdf::enter();
  const Id object(H5Oopen(*hdf::open_file(path.file), path.dataset.c_str(), H5P_DEFAULT));
  const std::vector<double> numbers = hdf::numbers_attribute(object, name);
  return numbers.size() == 1 ? format_number(numbers[0]) : word_attribute(object, name);
}

std::optional<Vec3> read_hdf_vector_attribute(const HdfPath& path) {
  const auto lock = hdf::enter();
  const std::vector<double> values = hdf::numbers_attribute(hdf::open_dataset(path), "vector");
  if (values.size() != 3) return std::nullopt;
  return Vec3{values[0], values[1], values[2]};
}

Index count_time_points(const HdfPath& path) {
  const auto lock = hdf::enter();
  const std::vector<Index> sides = hdf::sides_of(Id(H5Dget_space(*hdf::open_dataset(path))));
  return sides.size() == 4 ? sides[0] : 0;
}

bool hdf_dataset_exists(const HdfPath& path) {
  const auto lock = hdf::enter();
  return static_cast<bool>(Id(H5Dopen2(*hdf::open_file(path.file), path.dataset.c_str(), H5P_DEFAULT)));
}

bool hdf_dataset_is_claimed(const HdfPath& path) {
  const auto lock = hdf::enter();
  const Id file = hdf::open_file(path.file);
  return H5Lexists(*file, path.dataset.c_str(), H5P_DEFAULT) > 0 &&
         !Id(H5Gopen2(*file, path.dataset.c_str(), H5P_DEFAULT));
}

std::vector<std::string> list_hdf_group(const HdfPath& path) {
  const auto lock = hdf::enter();
  return names_in(hdf::open_file(path.file), path.dataset);
}

std::vector<HdfEntry> list_hdf_datasets(const fs::path& path) {
  // Links may lead in circles, and a beamline's file may log thousands of motors.
  constexpr Index kMostDepth = 6;
  constexpr std::size_t kMostNames = 20000;
  const auto lock = hdf::enter();
  const Id file = hdf::open_file(path);
  std::vector<HdfEntry> entries;
  std::vector<std::string> names{""};
  for (std::size_t i = 0; i < std::min(names.size(), kMostNames); ++i) {
    const std::string name = names[i];
    if (const Id dataset(H5Dopen2(*file, name.c_str(), H5P_DEFAULT)); dataset) {
      entries.push_back({.name = name, .sides = hdf::sides_of(Id(H5Dget_space(*dataset)))});
    } else if (std::string lost = hdf::broken_link(file, name); !lost.empty()) {
      entries.push_back({.name = name, .missing_file = std::move(lost)});
    } else if (std::count(name.begin(), name.end(), '/') < kMostDepth) {
      for (const std::string& inner : names_in(file, name)) names.push_back(name + "/" + inner);
    }
  }
  return entries;
}

std::vector<std::string> list_hdf_aliases(const HdfPath& path) {
  const auto lock = hdf::enter();
  const Id file = hdf::open_file(path.file);
  // While it is open, a file behind an external link keeps its number.
  const Id dataset(H5Dopen2(*file, path.dataset.c_str(), H5P_DEFAULT));
  if (!dataset) return {};
  const auto identity = [&](const std::string& name) {
    H5G_stat_t about{};
    H5Gget_objinfo(*file, name.c_str(), true, &about);
    return std::array{about.fileno[0], about.fileno[1], about.objno[0], about.objno[1]};
  };
  std::vector<std::string> names;
  for (const HdfEntry& entry : list_hdf_datasets(path.file)) {
    if (entry.sides.size() > 2 && identity(entry.name) == identity(path.dataset)) names.push_back(entry.name);
  }
  return names;
}

}  // namespace tomonest::io
