#include "io/formats/zarr/metadata.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace tomonest::io::zarr {
namespace {

/// NumPy's names, in the order of PixelType. The first character is the byte order.
constexpr std::array kDtypes{"|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<f4", "<f8"};
constexpr Index kMostChunkVoxels = 128 * kMiB;
constexpr Index kMostChunksInShard = 4 * kMiB;

/// A number for each stored axis.
using Sides = std::vector<Index>;

/// Reads one array's JSON.
class ArrayReader {
 public:
  ArrayReader(const fs::path& path, const Axes& axes)
      : array_{.folder = path.parent_path(), .axes = axes, .codecs = {}}, order_(axes.size()) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  Array read(const nlohmann::json& about) {
    const Sides shape = sides(about.at("shape"));
    for (std::size_t i = 0; i < shape.size(); ++i) {
      if (array_.axes[i] == kOtherAxis && shape[i] > 1)
        fail("it has several channels or times; save one of them alone");
    }
    const CellShape size = along_xyz(shape);
    array_.size = {size.x, size.y, size.z};
    const Sides chunk = about.at("zarr_format") == 2 ? read_version_2(about) : read_version_3(about);
    array_.chunk = along_xyz(chunk);
    array_.voxels = strides(chunk, kMostChunkVoxels);
    array_.fill = fill_of(about.at("fill_value"));
    return array_;
  }

 private:
  /// Each returns the chunk's sides.
  Sides read_version_2(const nlohmann::json& about) {
    const std::string dtype = about.at("dtype");
    const auto* type = std::ranges::find_if(kDtypes, [&](const char* name) { return dtype.find(name + 1) == 1; });
    if (type == kDtypes.end())
      fail(fmt::format("its dtype {} is not one of {}", dtype, fmt::join(Names<PixelType>::kAll, ", ")));
    array_.type = static_cast<PixelType>(type - kDtypes.begin());
    array_.big_endian = dtype.starts_with('>');
    if (about.at("order") == "F") std::ranges::reverse(order_);
    array_.separator = about.value("dimension_separator", nlohmann::json()) == "/" ? '/' : '.';
    for (const nlohmann::json& filter : about.value("filters", nlohmann::json())) add_compression(filter.at("id"));
    if (!about.at("compressor").is_null()) add_compression(about.at("compressor").at("id"));
    return sides(about.at("chunks"));
  }

  Sides read_version_3(const nlohmann::json& about) {
    array_.type =
        parse_name<PixelType>(array_.folder.string() + ": data_type", about.at("data_type").get<std::string>());
    const nlohmann::json& names = about.at("chunk_key_encoding");
    const bool as_version_2 = names.at("name") == "v2";
    array_.separator = options_of(names).value("separator", as_version_2 ? "." : "/") == "/" ? '/' : '.';
    if (!as_version_2) array_.prefix = {'c', array_.separator};
    if (!about.value("storage_transformers", nlohmann::json()).empty()) fail("it needs a storage transformer");

    Sides file = sides(options_of(about.at("chunk_grid")).at("chunk_shape"));
    const nlohmann::json& codecs = about.at("codecs");
    if (codecs.size() == 1 && codecs[0].at("name") == "sharding_indexed")
      return read_shard(options_of(codecs[0]), file);
    read_codecs(codecs);
    return file;
  }

  Sides read_shard(const nlohmann::json& options, const Sides& file) {
    Sides chunk = sides(options.at("chunk_shape"));
    Sides counts;
    for (std::size_t i = 0; i < file.size(); ++i) {
      if (file[i] % chunk[i] != 0) fail("its shards are not whole chunks");
      counts.push_back(file[i] / chunk[i]);
    }
    Shard shard{.shape = along_xyz(file),
                .chunks = strides(counts, kMostChunksInShard),
                .index_first = options.value("index_location", "end") == "start"};
    for (const nlohmann::json& codec : options.at("index_codecs")) {
      if (codec.at("name") == "crc32c") {
        shard.index_has_checksum = true;
      } else if (codec.at("name") != "bytes" || is_big_endian(codec)) {
        fail("the index of its shards is not plain and little-endian");
      }
    }
    array_.shard = shard;
    read_codecs(options.at("codecs"));
    return chunk;
  }

  void read_codecs(const nlohmann::json& codecs) {
    for (const nlohmann::json& codec : codecs) {
      const std::string name = codec.at("name");
      if (name == "transpose") {
        transpose(options_of(codec).at("order"));
      } else if (name == "bytes") {
        array_.big_endian = is_big_endian(codec);
      } else if (name == "crc32c" && !array_.codecs.checksum) {
        array_.codecs.checksum = true;
      } else {
        add_compression(name.substr(name.rfind('.') + 1));  // as in numcodecs.zlib
      }
    }
  }

  void transpose(const std::vector<std::size_t>& order) {
    if (!std::ranges::is_permutation(order, order_)) fail("its transpose is no order of its axes");
    const std::vector<std::size_t> before = order_;
    for (std::size_t i = 0; i < order.size(); ++i) order_[i] = before[order[i]];
  }

  void add_compression(const std::string& name) {
    const std::map<std::string, Compression> known{{"blosc", Compression::blosc},
                                                   {"gzip", Compression::gzip},
                                                   {"lz4", Compression::lz4},
                                                   {"zlib", Compression::zlib},
                                                   {"zstd", Compression::zstd}};
    if (!known.contains(name) || array_.codecs.compression != Compression::none || array_.codecs.checksum)
      fail(fmt::format("its codec {} cannot be read; save it with just one of blosc, gzip, lz4, zlib and zstd", name));
    array_.codecs.compression = known.at(name);
  }

  static nlohmann::json options_of(const nlohmann::json& named) {
    return named.value("configuration", nlohmann::json::object());
  }
  static bool is_big_endian(const nlohmann::json& codec) { return options_of(codec).value("endian", "") == "big"; }

  /// JSON has no such numbers, so Zarr spells them.
  double fill_of(const nlohmann::json& value) const {
    if (value.is_number()) return value.get<double>();
    if (is_integer(array_.type) || !value.is_string()) return 0;
    return value == "Infinity" ? INFINITY : value == "-Infinity" ? -INFINITY : NAN;
  }

  Sides sides(const nlohmann::json& list) const {
    auto all = list.get<Sides>();
    if (all.size() != array_.axes.size())
      fail(fmt::format("it has {} sides for {} axes", all.size(), array_.axes.size()));
    for (const Index side : all) {
      if (side < 1 || side > kMaxViews)
        fail(fmt::format("a side of {} is outside the limits of 1 to {}", side, kMaxViews));
    }
    return all;
  }

  CellShape along_xyz(const Sides& all) const {
    std::array<Index, 3> sides{1, 1, 1};
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (array_.axes[i] != kOtherAxis) sides[array_.axes[i]] = all[i];
    }
    return {sides[0], sides[1], sides[2]};
  }

  Strides strides(const Sides& all, Index most) const {
    Strides found{.count = 1};
    for (auto axis = order_.rbegin(); axis != order_.rend(); ++axis) {
      if (array_.axes[*axis] != kOtherAxis) found.steps[array_.axes[*axis]] = found.count;
      found.count *= all[*axis];
      if (found.count > most) fail(fmt::format("its chunks or shards are past the limit of {} entries", most));
    }
    return found;
  }

  [[noreturn]] void fail(const std::string& reason) const { throw InputError(array_.folder.string() + ": " + reason); }

  Array array_;
  /// The stored axes as they lie in a chunk, the slowest first.
  std::vector<std::size_t> order_;
};

}  // namespace

Array open_array(const fs::path& path, const Axes& axes) {
  return with_json(path, [&](const nlohmann::json& about) { return ArrayReader(path, axes).read(about); });
}

void create_array(const Array& array) {
  const nlohmann::json about{
      {"zarr_format", 2},
      {"shape", {array.size[2], array.size[1], array.size[0]}},
      {"chunks", {array.chunk.z, array.chunk.y, array.chunk.x}},
      {"dtype", kDtypes.at(static_cast<std::size_t>(array.type))},
      {"order", "C"},
      {"fill_value", 0},
      {"filters", nullptr},
      {"dimension_separator", "/"},
      {"compressor", {{"id", "blosc"}, {"cname", "lz4"}, {"clevel", kBloscLevel}, {"shuffle", 1}, {"blocksize", 0}}}};
  write_file(array.folder / ".zarray", about.dump(2) + "\n");
}

}  // namespace tomonest::io::zarr
