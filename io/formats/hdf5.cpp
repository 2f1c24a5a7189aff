#include "io/formats/hdf5.hpp"

#include <fmt/format.h>
#include <hdf5.h>

#include <array>
#include <mutex>
#include <optional>
#include <utility>

#include "io/image/raw.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/error.hpp"

namespace tomonest::io {
namespace {

/// HDF5 is one global machine: hold this around every call. It also keeps the library from printing.
std::unique_lock<std::recursive_mutex> enter_hdf() {
  static std::recursive_mutex mutex;
  std::unique_lock lock(mutex);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return lock;
}

/// Owns any kind of identifier.
class Id {
 public:
  explicit Id(hid_t id) : id_(id) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Id& operator=(Id&&) = delete;
  ~Id() {
    const auto lock = enter_hdf();
    if (id_ >= 0) H5Idec_ref(id_);
  }

  hid_t operator*() const { return id_; }
  explicit operator bool() const { return id_ >= 0; }

 private:
  hid_t id_;
};

Id open_file(const fs::path& path) {
  File::open(path);
  const Id access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_cache(*access, 0, 10007, 16 * kMiB, 1);
  Id file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, *access));
  if (!file) throw InputError(path.string() + ": it is not an HDF5 file, or is cut short, or is open for writing");
  return file;
}

Id open_dataset(const HdfPath& path) {
  Id dataset(H5Dopen2(*open_file(path.file), path.dataset.c_str(), H5P_DEFAULT));
  if (!dataset) {
    throw InputError(
        fmt::format("{} has no dataset {}, or the file that it links to is missing", path.file.string(), path.dataset));
  }
  return dataset;
}

/// The file that really holds an object, which may lie behind an external link.
fs::path home_of(const Id& object) {
  std::array<char, 4096> name{};
  H5Fget_name(*object, name.data(), name.size());
  return name.data();
}

std::string units_of(const Id& dataset) {
  const Id attribute(H5Aopen(*dataset, "units", H5P_DEFAULT));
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
  return lower_case(trim(text.substr(0, text.find('\0'))));
}

/// A virtual dataset reads a missing source as zeros, so each is looked for here.
std::vector<fs::path> virtual_sources(const Id& properties, const fs::path& home) {
  std::size_t count = 0;
  std::vector<fs::path> sources;
  if (H5Pget_layout(*properties) == H5D_VIRTUAL) H5Pget_virtual_count(*properties, &count);
  for (std::size_t i = 0; i < count; ++i) {
    std::array<char, 4096> name{};
    H5Pget_virtual_filename(*properties, i, name.data(), name.size());
    const std::string_view text = name.data();
    if (text == "." || text.find('%') != std::string_view::npos) continue;
    const fs::path beside = home.parent_path() / fs::path(text).filename();
    sources.push_back(fs::exists(home.parent_path() / text) ? home.parent_path() / text : beside);
    if (!fs::exists(sources.back()))
      throw InputError(fmt::format("{}: its frames are in {}, which is missing", home.string(), text));
  }
  return sources;
}

class HdfImage : public Image {
 public:
  HdfImage(ImageInfo info, Id dataset, HdfPath path, std::vector<fs::path> files)
      : Image(std::move(info), path.file),
        dataset_(std::move(dataset)),
        path_(std::move(path)),
        files_(std::move(files)) {}

  void read(const Box& box, void* out) const override {
    const auto lock = enter_hdf();
    const Id space(H5Dget_space(*dataset_));
    const int skipped = 3 - H5Sget_simple_extent_ndims(*space);
    const auto three = [](Index z, Index y, Index x) { return std::array{hsize_t(z), hsize_t(y), hsize_t(x)}; };
    const auto start = three(box.z.begin, box.y.begin, box.x.begin);
    const auto count = three(box.z.size(), box.y.size(), box.x.size());
    H5Sselect_hyperslab(*space, H5S_SELECT_SET, start.data() + skipped, nullptr, count.data() + skipped, nullptr);
    const Id type(H5Tget_native_type(*Id(H5Dget_type(*dataset_)), H5T_DIR_ASCEND));
    if (H5Dread(*dataset_, *type, *Id(H5Screate_simple(3, count.data(), nullptr)), *space, H5P_DEFAULT, out) < 0) {
      throw InputError(fmt::format(
          "{}: frame {} cannot be read; it is damaged, or its compression needs a plugin on HDF5_PLUGIN_PATH",
          path_.text(), box.z.begin));
    }
  }

  Index scratch_bytes() const override { return info().frame_bytes(); }  // chunks are usually whole frames
  std::vector<fs::path> files() const override { return files_; }

 private:
  Id dataset_;
  HdfPath path_;
  std::vector<fs::path> files_;
};

}  // namespace

std::optional<HdfPath> HdfPath::parse(const std::string& text) {
  const std::string lower = lower_case(text);
  for (const std::string ending : {".h5", ".hdf5", ".hdf", ".nxs", ".nx", ".nx5"}) {
    const std::size_t at = lower.rfind(ending + ":");
    if (at != std::string::npos)
      return HdfPath{text.substr(0, at + ending.size()), text.substr(at + ending.size() + 1)};
    if (lower.ends_with(ending)) return HdfPath{text, ""};
  }
  return std::nullopt;
}

std::unique_ptr<Image> open_hdf(const HdfPath& path) {
  const auto lock = enter_hdf();
  Id dataset = open_dataset(path);
  const Id space(H5Dget_space(*dataset));
  const int rank = H5Sget_simple_extent_ndims(*space);
  if (rank != 2 && rank != 3) throw InputError(fmt::format("{} has {} dimensions, not 2 or 3", path.text(), rank));
  std::array<hsize_t, 3> extent{};
  H5Sget_simple_extent_dims(*space, extent.data(), nullptr);
  ImageInfo info;
  info.format = "HDF5";
  for (int axis = 0; axis < rank; ++axis) info.size[axis] = static_cast<Index>(extent[rank - 1 - axis]);

  const Id type(H5Dget_type(*dataset));
  const H5T_class_t kind = H5Tget_class(*type);
  const char* prefix = kind == H5T_FLOAT                    ? "float"
                       : kind != H5T_INTEGER                ? "other"
                       : H5Tget_sign(*type) == H5T_SGN_NONE ? "uint"
                                                            : "int";
  info.type =
      parse_name<PixelType>(path.text() + ": the pixels' type", fmt::format("{}{}", prefix, 8 * H5Tget_size(*type)));

  // Plain pixels are read past the library, which lets only one thread in at a time.
  const haddr_t offset = H5Dget_offset(*dataset);
  if (offset != HADDR_UNDEF && H5Tget_precision(*type) == 8 * H5Tget_size(*type)) {
    return open_payload(info, {home_of(dataset), static_cast<Index>(offset), H5Tget_order(*type) == H5T_ORDER_BE},
                        path.file);
  }
  std::vector<fs::path> files = virtual_sources(Id(H5Dget_create_plist(*dataset)), home_of(dataset));
  files.insert(files.end(), {path.file, home_of(dataset)});
  return std::make_unique<HdfImage>(info, std::move(dataset), path, files);
}

HdfNumbers read_hdf_numbers(const HdfPath& path) {
  const auto lock = enter_hdf();
  const Id dataset = open_dataset(path);
  const hssize_t count = H5Sget_simple_extent_npoints(*Id(H5Dget_space(*dataset)));
  if (count < 1 || count > kMaxViews)
    throw InputError(fmt::format("{} holds {} values, not 1 to {}", path.text(), count, kMaxViews));
  HdfNumbers numbers{std::vector<double>(count), units_of(dataset)};
  if (H5Dread(*dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers.values.data()) < 0) {
    throw InputError(path.text() + " does not hold numbers");
  }
  return numbers;
}

bool hdf_dataset_exists(const HdfPath& path) {
  const auto lock = enter_hdf();
  return static_cast<bool>(Id(H5Dopen2(*open_file(path.file), path.dataset.c_str(), H5P_DEFAULT)));
}

std::vector<std::string> list_hdf_group(const HdfPath& path) {
  const auto lock = enter_hdf();
  const Id group(H5Gopen2(*open_file(path.file), path.dataset.empty() ? "/" : path.dataset.c_str(), H5P_DEFAULT));
  H5G_info_t about{};
  std::vector<std::string> names;
  if (!group || H5Gget_info(*group, &about) < 0) return names;
  for (hsize_t i = 0; i < about.nlinks; ++i) {
    std::array<char, 1024> name{};
    if (H5Lget_name_by_idx(*group, ".", H5_INDEX_NAME, H5_ITER_INC, i, name.data(), name.size(), H5P_DEFAULT) > 0) {
      names.emplace_back(name.data());
    }
  }
  return names;
}

}  // namespace tomonest::io
