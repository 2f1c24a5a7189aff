#pragma once

#include <array>

#include "io/image/image.hpp"

namespace tomonest::io {

/// One Zarr version 2 array of z, y, x, in Blosc chunks or plain ones.
struct ZarrArray {
  fs::path folder;
  std::array<Index, 3> size{};
  CellShape chunk;
  PixelType type = PixelType::float32;
  bool compressed = true;
  char separator = '/';
  /// What a missing chunk holds.
  double fill = 0;
  /// From 2 to 5. Axes before z have one entry, and without z there is one slice.
  Index axes = 3;

  Box box() const { return {{0, size[0]}, {0, size[1]}, {0, size[2]}}; }
  Index chunk_bytes() const { return chunk.count() * bytes_of(type); }

  static ZarrArray open(const fs::path& folder);
  /// Makes the folder and its `.zarray`.
  void create() const;
  /// Every chunk that `box` meets has a file, and none is empty.
  bool holds(const Box& box) const;
  void read(const Box& box, void* out) const;
  /// `box` is whole chunks, clipped by the array's end. They are on the disk when this returns.
  void write(const Box& box, const void* voxels) const;
};

/// Writes the group's own files. Level n is the folder "n", averaged by 2^n.
void write_ome_metadata(const fs::path& path, const ImageInfo& info, int levels);

}  // namespace tomonest::io
