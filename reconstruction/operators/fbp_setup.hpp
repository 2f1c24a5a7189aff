#pragma once

#include "reconstruction/views/filtering/row_filter.hpp"
#include "reconstruction/views/prepared_scan.hpp"

namespace tomonest {

/// All of filtered back-projection that depends on the whole scan. No slab and no device changes any of it.
struct FbpSetup {
  Settings settings;
  /// Absent if the views are only summed, for which any trajectory will do.
  std::optional<FieldOfView> field;
  /// From line integrals to the views that `filter` takes, if they are not those already.
  Preparation steps;
  RowFilter filter;
  /// About how much larger filtered views are than the ramp filter would make them.
  float gain = 1;
  /// From filtered views to voxels.
  SystemGeometry geometry;

  /// What its tables take of the host's memory.
  Index bytes() const;
};

/// It also has the scan find its pattern, in the rows that the volume needs.
FbpSetup set_up_fbp(const PreparedScan& scan, const GridRequest& grid, const Settings& settings,
                    const Observer& observer = {});

}  // namespace tomonest
