#pragma once

#include "reconstruction/core/pixel_type.hpp"

namespace tomonest {

struct StackShape {
  Index columns = 0;
  Index rows = 0;
  Index views = 0;
  PixelType type = PixelType::float32;

  Index row_bytes() const { return columns * bytes_of(type); }
};

/// Projections in their stored type, row by row.
class ProjectionSource {
 public:
  virtual ~ProjectionSource() = default;

  virtual StackShape shape() const = 0;
  /// Copies whole rows of one view to `out`. Many threads call it at once.
  virtual void read(Index view, Range rows, void* out) const = 0;
  /// The memory that one call of `read` takes for itself.
  virtual Index scratch_bytes() const { return 0; }
  /// The dense stack, if it lies on the GPU that will do the work.
  virtual const void* on_device() const { return nullptr; }
  /// The number by which the user knows a view, for messages. It differs where some views were left out.
  virtual Index number_of(Index view) const { return view; }
  /// Compressed pixels are decoded in bands of this many rows, whichever of them are wanted. 0 if they are not.
  virtual Index coded_rows() const { return 0; }
  /// The host memory that it holds for the whole job, which counts against the budget.
  virtual Index held_bytes() const { return 0; }
  /// A read only copies from the host's memory, so it never waits, and a second one costs little.
  virtual bool in_host_memory() const { return false; }
};

}  // namespace tomonest
