#pragma once

#include "reconstruction/device/gpu.hpp"
#include "reconstruction/device/host_arrays.hpp"

namespace tomonest {

/// Projections in a GPU's memory. Only the passes that come before the sweep copy any of them to the host.
class DeviceSource : public ArraySource {
 public:
  DeviceSource(int gpu, const void* pixels, StackShape shape) : ArraySource(pixels, shape), gpu_(gpu) {}

  void read(Index view, Range rows, void* out) const override {
    copy_with_gpu(gpu_, out, row(view, rows.begin), rows.size() * shape().row_bytes());
  }
  const void* on_device() const override { return row(0, 0); }
  bool in_host_memory() const override { return false; }

 private:
  int gpu_;
};

/// A volume in a GPU's memory.
class DeviceSink : public VolumeSink {
 public:
  /// A solver needs to be told the `gpu`.
  DeviceSink(float* voxels, const Grid& grid, int gpu = -1) : voxels_(voxels), grid_(grid), gpu_(gpu) {}

  CellShape piece() const override { return band_of_rows(grid_); }
  void write(const Box& box, const float* voxels) override {
    if (gpu_ < 0) throw InputError("a volume on a GPU must be reconstructed on that GPU");
    copy_with_gpu(gpu_, voxels_ + grid_.box().offset(0, box.y.begin, box.z.begin), voxels, box.count() * kFloatBytes);
  }
  float* on_device() override { return voxels_; }

 private:
  float* voxels_;
  Grid grid_;
  int gpu_;
};

}  // namespace tomonest
