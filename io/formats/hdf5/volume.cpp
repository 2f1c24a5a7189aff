// A volume as the one dataset of a file.
#include <fmt/format.h>

#include <array>

#include "io/formats/hdf5/datasets.hpp"
#include "io/image/dense_writer.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace hdf {
namespace {

constexpr const char* kDataset = "/volume";
/// More than the library writes beside the voxels.
constexpr Index kMostMetadataBytes = kMiB / 16;

hid_t stored_type(PixelType type) {
  const std::array types{H5T_STD_U8LE,  H5T_STD_I8LE,  H5T_STD_U16LE,  H5T_STD_I16LE,
                         H5T_STD_U32LE, H5T_STD_I32LE, H5T_IEEE_F32LE, H5T_IEEE_F64LE};
  return types.at(static_cast<std::size_t>(type));
}

bool write_attribute(const Id& dataset, const char* name, hid_t type, const Id& space, const void* value) {
  return H5Awrite(*Id(H5Acreate2(*dataset, name, type, *space, H5P_DEFAULT, H5P_DEFAULT)), type, value) >= 0;
}

bool write_attributes(const Id& dataset, const ImageInfo& info) {
  const Id one(H5Screate(H5S_SCALAR));
  const hsize_t axes = 3;
  const Id three(H5Screate_simple(1, &axes, nullptr));
  const auto number = [&](const char* name, double value) {
    return write_attribute(dataset, name, H5T_NATIVE_DOUBLE, one, &value);
  };
  const auto slowest_first = [&](const char* name, Vec3 v) {
    return write_attribute(dataset, name, H5T_NATIVE_DOUBLE, three, std::array{v.z, v.y, v.x}.data());
  };
  const auto text = [&](const char* name, const std::string& value) {
    const Id type(H5Tcopy(H5T_C_S1));
    H5Tset_size(*type, value.size() + 1);
    return write_attribute(dataset, name, *type, one, value.c_str());
  };
  const bool scaled = text("value_unit", info.scale.unit) && number("value_slope", info.scale.slope) &&
                      number("value_intercept", info.scale.intercept) && text("axes", "z:y:x");
  if (info.in_pixels) {
    return scaled && slowest_first("spacing_pixels", info.spacing_or_one()) &&
           slowest_first("origin_pixels", info.position({0, 0, 0}));
  }
  // Fiji and ilastik read the last.
  return scaled && slowest_first("spacing_mm", info.spacing_or_one()) &&
         slowest_first("origin_mm", info.position({0, 0, 0})) &&
         slowest_first("element_size_um", 1000 * info.spacing_or_one());
}

/// The voxels get their place in the file, and are not written.
bool create_file(const fs::path& path, const ImageInfo& info) {
  const auto lock = enter();
  const Id access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_file_locking(*access, false, true);
  const Id file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, *access));
  const Id properties(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_alloc_time(*properties, H5D_ALLOC_TIME_EARLY);
  H5Pset_fill_time(*properties, H5D_FILL_TIME_NEVER);
  H5Pset_obj_track_times(*properties, false);
  const std::array sides{hsize_t(info.size[2]), hsize_t(info.size[1]), hsize_t(info.size[0])};
  const Id dataset(H5Dcreate2(*file, kDataset, stored_type(info.type), *Id(H5Screate_simple(3, sides.data(), nullptr)),
                              H5P_DEFAULT, *properties, H5P_DEFAULT));
  return dataset && write_attributes(dataset, info) && H5Fflush(*file, H5F_SCOPE_LOCAL) >= 0;
}

/// The library lays the file out. The voxels then go past it, so that many threads and processes can write at once.
class VolumeWriter : public Writer {
 public:
  VolumeWriter(fs::path path, ImageInfo info) : path_(std::move(path)), info_(std::move(info)) {}

  CellShape piece() const override { return band_of_rows({.size = info_.size}); }
  Index disk_bytes() const override { return voxel_bytes() + kMostMetadataBytes; }
  bool owns(const std::string& name) const override { return name == path_.filename(); }

  bool holds(Range /*slices*/) const override {
    try {
      const ImageInfo found = open_hdf({path_, kDataset})->info();
      return found.size == info_.size && found.type == info_.type;
    } catch (const InputError&) {
      return false;
    }
  }

  void create() override {
    // The library would not name the cause, if the file cannot be this long.
    File::create(path_).resize(disk_bytes());
    if (!create_file(path_, info_)) throw MachineError(path_.string() + ": HDF5 cannot write it");
    File::update(path_).sync();
  }

  void write(const Box& box, const void* pixels) override { dense().write(box, pixels); }
  void sync() override { dense().sync(); }

 private:
  Index voxel_bytes() const { return info_.frame_bytes() * info_.size[2]; }

  /// Another process may have created the file, so that tells where the voxels start.
  DenseWriter& dense() {
    std::call_once(opened_, [&] {
      const auto lock = enter();
      const auto offset = static_cast<Index>(H5Dget_offset(*open_dataset({path_, kDataset})));
      dense_.emplace(path_, info_, File::open(path_).read_some(0, offset));
    });
    return *dense_;
  }

  fs::path path_;
  ImageInfo info_;
  std::once_flag opened_;
  std::optional<DenseWriter> dense_;
};

}  // namespace

void read_volume_attributes(const Id& dataset, ImageInfo& info) {
  const std::vector<double> slope = numbers_attribute(dataset, "value_slope");
  const std::vector<double> intercept = numbers_attribute(dataset, "value_intercept");
  if (slope.size() != 1 || intercept.size() != 1) return;
  info.scale = {.slope = slope[0], .intercept = intercept[0], .unit = text_attribute(dataset, "value_unit")};
  const auto vector = [&](const char* name) {
    const std::vector<double> v = numbers_attribute(dataset, name);
    return v.size() == 3 ? std::optional(Vec3{v[2], v[1], v[0]}) : std::nullopt;
  };
  info.spacing = vector("spacing_pixels");
  info.origin = vector("origin_pixels");
  info.move_lengths_to_pixels();
  info.spacing = vector("spacing_mm");
  info.origin = vector("origin_mm");
}

}  // namespace hdf

std::unique_ptr<Image> open_hdf_volume(const fs::path& path) {
  std::vector<std::string> volumes;
  for (const HdfEntry& entry : list_hdf_datasets(path)) {
    if (entry.sides.size() == 3) volumes.push_back(entry.name);
  }
  if (volumes.size() == 1) return open_hdf({path, volumes[0]});
  throw InputError(fmt::format("{}: name the dataset too, as in file.h5:{}; {} have three axes", path.string(),
                               volumes.empty() ? hdf::kDataset : volumes[0], volumes.size()));
}

std::unique_ptr<Writer> write_hdf(const fs::path& path, const ImageInfo& info, const fs::path& /*work_folder*/) {
  return std::make_unique<hdf::VolumeWriter>(path, info);
}

}  // namespace tomonest::io
