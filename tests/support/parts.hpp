#pragma once

#include <unistd.h>

#include <fstream>

#include "tests/support/scenes.hpp"

namespace tomonest::test {

/// The bytes of this process's address space. Parts take their host buffers straight from the system, so all show here.
inline Index mapped_bytes() {
  Index pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

/// Pinned memory shows here at once.
inline Index resident_bytes() {
  Index pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

/// A scan whose buffers are large against the steps in which memory is handed out. Only the survey reads its pixels.
struct LargeScan : ProjectionSource {
  StackShape shape() const override {
    return {.columns = rig.columns, .rows = rig.rows, .views = 600, .type = PixelType::uint16};
  }
  void read(Index /*view*/, Range rows, void* out) const override {
    std::fill_n(static_cast<std::uint16_t*>(out), rows.size() * rig.columns, 500);
  }

  Request request() const {
    Request request = rig.request();
    request.corrections.values = Values::intensity;
    request.corrections.flat.assign(rig.columns * rig.rows, 1000);
    request.corrections.dark.assign(rig.columns * rig.rows, 10);
    return request;
  }

  Rig rig{
      .geometry = {.source_to_axis_mm = 5000, .source_to_detector_mm = 5000, .angles_deg = even_angles(600, 0, 0.6)},
      .columns = 1900,
      .rows = 1300,
      .grid = {.size = {1100, 1000, 700}}};
  Request plain = request();
  PreparedScan prepared{*this, plain.scan, plain.corrections};
  FbpSetup setup = set_up_fbp(prepared, plain.grid, plain.settings);
};

/// `geometry` must outlive it.
inline std::unique_ptr<Projector> projector_for(const SystemGeometry& geometry, Target target, Sampling sampling,
                                                Launch launch = {}) {
  static const Observer nobody;
  return choose_projector({.geometry = geometry, .sampling = sampling, .launch = launch, .observer = nobody},
                          target)(target.info(0));
}

/// A sink whose pieces are several slices deep, as OME-Zarr's are.
struct DeepSink : VolumeSink {
  CellShape piece() const override { return {1100, 128, 16}; }
  void write(const Box& /*box*/, const float* /*voxels*/) override {}
};

}  // namespace tomonest::test
