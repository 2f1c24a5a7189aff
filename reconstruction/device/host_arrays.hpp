#pragma once

#include <cstring>

#include "reconstruction/core/sink.hpp"
#include "reconstruction/core/source.hpp"
#include "reconstruction/geometry/grid.hpp"

namespace tomonest {

/// Projections in the caller's memory: view by view, row by row.
class ArraySource : public ProjectionSource {
 public:
  ArraySource(const void* pixels, StackShape shape) : pixels_(static_cast<const std::byte*>(pixels)), shape_(shape) {}

  StackShape shape() const override { return shape_; }
  void read(Index view, Range rows, void* out) const override {
    std::memcpy(out, row(view, rows.begin), rows.size() * shape_.row_bytes());
  }
  bool in_host_memory() const override { return true; }

 protected:
  const std::byte* row(Index view, Index row) const {
    return pixels_ + (view * shape_.rows + row) * shape_.row_bytes();
  }

 private:
  const std::byte* pixels_;
  StackShape shape_;
};

/// A volume in the caller's memory, x fastest. The array starts at `first_slice`.
class ArraySink : public VolumeSink {
 public:
  ArraySink(float* voxels, const Grid& grid, Index first_slice = 0)
      : voxels_(voxels), grid_(grid), first_slice_(first_slice) {}

  CellShape piece() const override { return band_of_rows(grid_); }
  void write(const Box& box, const float* voxels) override {
    std::memcpy(start_of(box), voxels, box.count() * kFloatBytes);
  }
  bool can_prepare() const override { return true; }
  /// A new array gets its pages at the first store to each.
  void prepare(const Box& box) override {
    constexpr Index kPageFloats = 1024;
    for (Index i = 0; i < box.count(); i += kPageFloats) start_of(box)[i] = 0;
  }

 private:
  float* start_of(const Box& box) const {
    return voxels_ + grid_.box().offset(0, box.y.begin, box.z.begin - first_slice_);
  }

  float* voxels_;
  Grid grid_;
  Index first_slice_;
};

}  // namespace tomonest
