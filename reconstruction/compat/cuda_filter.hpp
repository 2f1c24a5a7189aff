#pragma once

#include <memory>

#include "reconstruction/compat/backend.hpp"
#include "reconstruction/cuda/handles.hpp"

namespace tomonest::cuda {

/// A batch's raw pixels on the device.
struct RawViews {
  const std::byte* pixels = nullptr;
  Index view_bytes = 0;
  PixelType type = PixelType::float32;
  /// Each view starts at the detector's row 0, not at the first row that its window needs.
  bool whole = false;
};

/// Which rows of one view a slab needs.
struct ViewWindow {
  Range rows;
  Range counted;
};

/// Corrects, weights and ramp-filters batches of views.
class ViewFilter {
 public:
  ViewFilter(const Problem& problem, Index batch, cudaStream_t stream);
  ~ViewFilter();

  /// Queues the work. `out` gets views x window rows x filtered columns.
  void apply(const RawViews& raw, const Slab& slab, Range views, float* out);
  /// Waits for the stream.
  Index repaired_pixels() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tomonest::cuda
