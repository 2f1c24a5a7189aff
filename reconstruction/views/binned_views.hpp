#pragma once

#include "reconstruction/views/field_of_view.hpp"
#include "reconstruction/views/prepared_scan.hpp"

namespace tomonest {

/// A scan's line integrals as a coarser detector would have them, in only as many views as that needs. They are made
/// on the host as they are read, and keep their stripes and their fringes.
class BinnedViews : public ProjectionSource {
 public:
  /// `binning` pixels are joined each way, as far as there are rows. `scan` must outlive it.
  BinnedViews(const PreparedScan& scan, const FieldOfView& field, Index binning);

  const Scan& scan() const { return scan_; }
  /// Those that are still to be made.
  const Corrections& corrections() const { return corrections_; }

  StackShape shape() const override {
    return {.columns = scan_.columns, .rows = scan_.rows, .views = scan_.view_count()};
  }
  void read(Index view, Range rows, void* out) const override;
  Index scratch_bytes() const override;
  Index held_bytes() const override { return fine_.bytes() + fine_.source().held_bytes(); }

 private:
  const PreparedScan& fine_;
  /// Across, and down.
  std::array<Index, 2> bin_;
  PixelRegion used_;
  std::vector<Index> views_;
  Scan scan_;
  Corrections corrections_;
};

/// The least binning with which a volume has at most `voxels`, if its voxels are a pixel each now.
Index binning_within(const Grid& grid, Index voxels);
/// Its voxels are `binning` times as long, along z as far as it has slices.
Grid binned_grid(Grid grid, Index binning);

}  // namespace tomonest
