#pragma once

#include "reconstruction/core/sink.hpp"
#include "reconstruction/device/target.hpp"
#include "reconstruction/geometry/grid.hpp"

namespace tomonest {

/// Lets an operator that writes to a sink fill a Store.
class StoreSink : public VolumeSink {
 public:
  /// `volume` must outlive it. If all of it lies on the target's one GPU, it is summed in place.
  StoreSink(const Store& volume, const Grid& grid, const Target& target) : volume_(volume), grid_(grid) {
    if (target.device == Device::cuda && target.workers() == 1)
      in_place_ = volume.find(grid.box(), target.gpus[0]).first;
  }

  CellShape piece() const override { return band_of_rows(grid_); }
  void write(const Box& box, const float* voxels) override { volume_.write(box, voxels); }
  float* on_device() override { return in_place_; }

 private:
  const Store& volume_;
  Grid grid_;
  float* in_place_ = nullptr;
};

}  // namespace tomonest
