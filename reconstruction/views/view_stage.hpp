#pragma once

#include <memory>

#include "reconstruction/core/views.hpp"
#include "reconstruction/device/part.hpp"

namespace tomonest {

/// A step from views to float32 views, on one device.
class ViewStage : public Part {
 public:
  /// Of the views that it makes.
  virtual Index columns() const = 0;
  /// The rows of its input from which it makes `rows`.
  virtual Range rows_needed(Range rows) const = 0;
  /// To make one view, it needs this many before and after that view too, as far as the scan has them.
  virtual Index neighbours() const { return 0; }

  /// Fills the windows of `out`. `in` holds at least what those need. It may return once the work is queued.
  virtual void apply(const Slab& slab, const Views& in, const Views& out) = 0;
};

using ViewStages = std::vector<std::unique_ptr<ViewStage>>;

}  // namespace tomonest
