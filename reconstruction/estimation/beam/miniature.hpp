#pragma once

#include "reconstruction/device/host_arrays.hpp"
#include "reconstruction/views/field_of_view.hpp"
#include "reconstruction/views/prepared_scan.hpp"

namespace tomonest::beam {

/// A coarse copy of a scan's line integrals, small enough to reconstruct many times on the CPU.
struct Miniature {
  Miniature(const PreparedScan& of, FieldOfView its_field, const Observer& observer);

  /// Of the scan itself.
  FieldOfView whole;
  Scan scan;
  Corrections corrections;
  /// With a voxel for each pixel.
  FieldOfView field;
  std::vector<float> pixels;

  ArraySource source_of(const std::vector<float>& values) const {
    return {values.data(), {.columns = scan.columns, .rows = scan.rows, .views = scan.view_count()}};
  }
  /// Of its pixels, or of `values` in their place. It is made with a Hann window.
  std::vector<float> smooth_volume(const std::vector<float>& values, const Corrections& under,
                                   const Observer& observer) const;
};

}  // namespace tomonest::beam
