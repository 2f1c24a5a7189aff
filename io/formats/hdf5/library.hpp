#pragma once

#include <hdf5.h>

#include <array>
#include <mutex>
#include <utility>

#include "io/formats/hdf5.hpp"

// The HDF5 library's handles, and the opening of files and datasets.
namespace tomonest::io::hdf {

/// HDF5 is one global machine: hold this around every call. It also keeps the library from printing.
std::unique_lock<std::recursive_mutex> enter();

/// Owns any kind of identifier.
class Id {
 public:
  explicit Id(hid_t id) : id_(id) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Id& operator=(Id&&) = delete;
  ~Id() {
    if (id_ < 0) return;
    const auto lock = enter();
    H5Idec_ref(id_);
  }

  hid_t operator*() const { return id_; }
  explicit operator bool() const { return id_ >= 0; }

 private:
  hid_t id_;
};

Id open_file(const fs::path& path);

/// Its InputError names the cause, such as a file that a link on the way leads to.
Id open_dataset(const HdfPath& path);

/// The file that an external link on the way to `name` leads to, if the link cannot be followed. Otherwise empty.
std::string broken_link(const Id& file, const std::string& name);

/// The file that really holds an object, which may lie behind an external link.
fs::path home_of(const Id& object);

/// Where the file lies that `home` calls `name`: from the folder of `home`, or from that of its target if it is a link.
/// Nothing if it is in neither.
std::optional<fs::path> find_from(const fs::path& home, const fs::path& name);

/// A corner or the sides of a box, as the library takes them. A dataset of fewer than four axes has the last ones.
class Coordinates {
 public:
  Coordinates(Index time, Index z, Index y, Index x) : all_{hsize_t(time), hsize_t(z), hsize_t(y), hsize_t(x)} {}
  static Coordinates corner_of(const Box& box, Index time) { return {time, box.z.begin, box.y.begin, box.x.begin}; }

  const hsize_t* last(int rank) const { return all_.data() + all_.size() - rank; }

 private:
  std::array<hsize_t, 4> all_;
};

/// A dataspace's sides, the slowest first.
std::vector<Index> sides_of(const Id& space);

/// Empty unless the attribute is a single text.
std::string text_attribute(const Id& dataset, const char* name);
/// Empty unless it holds numbers.
std::vector<double> numbers_attribute(const Id& dataset, const char* name);

/// Nothing unless the dataset's values are of a type that pixels may have.
std::optional<PixelType> pixel_type_of(const Id& dataset);

}  // namespace tomonest::io::hdf
