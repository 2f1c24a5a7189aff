#pragma once

#include <array>
#include <functional>
#include <optional>

#include "io/formats/zarr/codecs.hpp"
#include "io/image/image.hpp"

namespace tomonest::io::zarr {

/// For each axis of a stored array: 0, 1 or 2 if it is x, y or z, and otherwise kOtherAxis.
using Axes = std::vector<int>;
/// Such an axis has one entry.
inline constexpr int kOtherAxis = -1;

/// How a dense array lies in memory.
struct Strides {
  /// From one entry to the next along x, y and z.
  std::array<Index, 3> steps{};
  /// All entries, with those along other axes.
  Index count = 0;

  static Strides x_fastest(CellShape shape) {
    return {.steps = {1, shape.x, shape.x * shape.y}, .count = shape.count()};
  }
  bool operator==(const Strides&) const = default;
  Index offset(Index x, Index y, Index z) const { return x * steps[0] + y * steps[1] + z * steps[2]; }
};

/// A file that holds many chunks, and an index of where each lies.
struct Shard {
  CellShape shape;
  /// Of the index, which has an entry for each chunk.
  Strides chunks;
  bool index_first = false;
  bool index_has_checksum = false;
};

/// One array of Zarr 2 or 3. The defaults are those of the arrays that we write.
struct Array {
  fs::path folder;
  std::array<Index, 3> size{};
  CellShape chunk;
  PixelType type = PixelType::float32;
  Strides voxels = Strides::x_fastest(chunk);
  Axes axes{2, 1, 0};
  bool big_endian = false;
  Codecs codecs{.compression = Compression::blosc};
  std::optional<Shard> shard;
  /// A chunk's name is its numbers with the separator between them, after the prefix.
  std::string prefix;
  char separator = '/';
  /// What a missing chunk holds. Absent if every chunk was written, so that a missing one is a loss.
  std::optional<double> fill;

  Box box() const { return {{0, size[0]}, {0, size[1]}, {0, size[2]}}; }
  Index chunk_bytes() const { return voxels.count * bytes_of(type); }

  /// Every chunk that `box` meets has a file, and none is empty.
  bool holds(const Box& box) const;
  void read(const Box& box, void* out) const;
  /// Is shown a chunk's place, which may reach past the array's end, and its voxels while they are in the cache.
  using ChunkVisitor = std::function<void(const Box& whole, const void* voxels)>;
  /// For an array of ours. `box` is whole chunks, clipped by the array's end. They are on the disk when this returns.
  void write(const Box& box, const void* values, const ChunkVisitor& visit = {}) const;
};

}  // namespace tomonest::io::zarr
