#include "io/formats/hdf5/library.hpp"

#include <fmt/format.h>

#include <array>

#include "io/formats/hdf5/filters.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io::hdf {
namespace {

/// As many as the library follows.
constexpr int kMostSoftLinks = 16;

/// The innermost message of the library's last failure.
std::string last_error() {
  std::string message;
  const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &message);
  return message;
}

std::string too_new(const std::string& error) {
  return fmt::format(
      "HDF5 {}.{} cannot read it ({}). If a later release wrote it with libver=\"latest\", copy it with "
      "h5repack --high=2",
      H5_VERS_MAJOR, H5_VERS_MINOR, error);
}

void require_no_writer(const fs::path& path) {
  if (File::open(path).is_locked_by_writer()) throw InputError(path.string() + ": it is open for writing");
}

std::string broken_link(const Id& file, const std::string& name, int soft_links_left) {
  std::string path;
  for (const std::string_view part : split(name, '/')) {
    if (part.empty()) continue;
    const std::string parent = path;
    path += "/" + std::string(part);
    H5L_info_t link{};
    if (H5Lget_info(*file, path.c_str(), &link, H5P_DEFAULT) < 0) break;
    if (link.type == H5L_TYPE_HARD || H5Oexists_by_name(*file, path.c_str(), H5P_DEFAULT) > 0) continue;
    std::vector<char> value(link.u.val_size + 1);
    H5Lget_val(*file, path.c_str(), value.data(), value.size(), H5P_DEFAULT);
    if (link.type == H5L_TYPE_SOFT) {
      return soft_links_left > 0
                 ? broken_link(file, (value[0] == '/' ? "" : parent + "/") + value.data(), soft_links_left - 1)
                 : "";
    }
    const char* other = nullptr;
    return H5Lunpack_elink_val(value.data(), link.u.val_size, nullptr, &other, nullptr) >= 0 ? other : "";
  }
  return "";
}

}  // namespace

std::unique_lock<std::recursive_mutex> enter() {
  static std::recursive_mutex mutex;
  static std::once_flag filters;
  std::unique_lock lock(mutex);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  std::call_once(filters, register_filters);
  return lock;
}

Id open_file(const fs::path& path) {
  require_no_writer(path);
  const Id access(H5Pcreate(H5P_FILE_ACCESS));
  // The library's cache either never lets go of a chunk that was read in part, or decodes it again and again.
  H5Pset_cache(*access, 0, 0, 0, 0);
  // Its own lock fails where a file system has none.
  H5Pset_file_locking(*access, false, true);
  Id file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, *access));
  if (file) return file;
  const std::string error = last_error();
  if (error.find("version") != std::string::npos)
    throw InputError(fmt::format("{}: {}", path.string(), too_new(error)));
  throw InputError(path.string() + ": it is not an HDF5 file, or is cut short, or is open for writing");
}

std::string broken_link(const Id& file, const std::string& name) { return broken_link(file, name, kMostSoftLinks); }

Id open_dataset(const HdfPath& path) {
  const Id file = open_file(path.file);
  Id dataset(H5Dopen2(*file, path.dataset.c_str(), H5P_DEFAULT));
  if (dataset) {
    require_no_writer(home_of(dataset));
    return dataset;
  }
  const std::string error = last_error();
  if (const std::string other = broken_link(file, path.dataset); !other.empty())
    throw InputError(fmt::format("{} links to the file {}, which is missing or lacks it", path.text(), other));
  if (error.find("version") != std::string::npos) throw InputError(fmt::format("{}: {}", path.text(), too_new(error)));
  throw InputError(fmt::format("{} has no dataset {}", path.file.string(), path.dataset));
}

fs::path home_of(const Id& object) {
  std::array<char, 4096> name{};
  H5Fget_name(*object, name.data(), name.size());
  return name.data();
}

std::optional<fs::path> find_from(const fs::path& home, const fs::path& name) {
  std::error_code fault;
  for (const fs::path& folder : {home.parent_path(), fs::canonical(home, fault).parent_path()}) {
    if (fs::exists(folder / name, fault)) return folder / name;
  }
  return std::nullopt;
}

std::vector<Index> sides_of(const Id& space) {
  std::array<hsize_t, H5S_MAX_RANK> sides{};
  const int rank = H5Sget_simple_extent_dims(*space, sides.data(), nullptr);
  return {sides.begin(), sides.begin() + std::max(rank, 0)};
}

std::string text_attribute(const Id& dataset, const char* name) {
  const Id attribute(H5Aopen(*dataset, name, H5P_DEFAULT));
  if (!attribute || H5Sget_simple_extent_npoints(*Id(H5Aget_space(*attribute))) != 1) return "";
  const Id type(H5Aget_type(*attribute));
  if (H5Tget_class(*type) != H5T_STRING) return "";
  std::string text(H5Tget_size(*type), '\0');
  if (H5Tis_variable_str(*type) > 0) {
    char* held = nullptr;
    text = H5Aread(*attribute, *type, static_cast<void*>(&held)) >= 0 && held != nullptr ? held : "";
    H5free_memory(held);
  } else {
    H5Aread(*attribute, *type, text.data());
  }
  return std::string(trim(as_utf8(text.substr(0, text.find('\0')))));
}

std::vector<double> numbers_attribute(const Id& dataset, const char* name) {
  const Id attribute(H5Aopen(*dataset, name, H5P_DEFAULT));
  const hssize_t count = attribute ? H5Sget_simple_extent_npoints(*Id(H5Aget_space(*attribute))) : 0;
  if (count < 1 || count > kMaxViews) return {};
  std::vector<double> values(count);
  return H5Aread(*attribute, H5T_NATIVE_DOUBLE, values.data()) >= 0 ? values : std::vector<double>();
}

std::optional<PixelType> pixel_type_of(const Id& dataset) {
  const Id type(H5Dget_type(*dataset));
  const H5T_class_t kind = H5Tget_class(*type);
  if (kind != H5T_FLOAT && kind != H5T_INTEGER) return std::nullopt;
  const char* prefix = kind == H5T_FLOAT ? "float" : H5Tget_sign(*type) == H5T_SGN_NONE ? "uint" : "int";
  return find_name<PixelType>(fmt::format("{}{}", prefix, 8 * H5Tget_size(*type)));
}

}  // namespace tomonest::io::hdf
