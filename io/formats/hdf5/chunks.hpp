#pragma once

#include <optional>

#include "io/formats/hdf5/filters.hpp"
#include "io/formats/hdf5/library.hpp"

namespace tomonest::io::hdf {

/// Decodes a dataset's chunks outside the library, which lets only one thread in at a time.
class ChunkDecoder {
 public:
  /// Nothing if only the library knows one of the dataset's filters, or its way to store a pixel.
  static std::optional<ChunkDecoder> of(const Id& dataset, PixelType type, CellShape chunk);

  /// What one call of `read` takes for itself.
  Index scratch_bytes() const { return 2 * room_; }

  /// Copies to `out`, a dense array of `box`, what the chunk that holds `part` has of it. False if the chunk was never
  /// written or has an odd size, which leaves it to the library. Throws Damaged.
  bool read(const Id& dataset, Index time_point, const Box& part, const Box& box, void* out) const;

 private:
  struct Filter {
    Decoder decode = nullptr;
    std::vector<unsigned> parameters;
  };

  std::vector<Filter> filters_;
  PixelType type_ = PixelType::float32;
  bool big_endian_ = false;
  int rank_ = 3;
  CellShape chunk_;
  /// For a chunk before or after any filter.
  Index room_ = 0;
};

}  // namespace tomonest::io::hdf
