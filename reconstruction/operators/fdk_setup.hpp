#pragma once

#include <optional>

#include "reconstruction/geometry/system_geometry.hpp"
#include "reconstruction/methods/request.hpp"
#include "reconstruction/views/correction/survey.hpp"
#include "reconstruction/views/filtering/preparation.hpp"
#include "reconstruction/views/filtering/row_filter.hpp"

namespace tomonest {

/// A request with everything worked out that depends on the whole scan. No slab changes any of it.
struct FdkSetup {
  Settings settings;
  /// From raw pixels to line integrals.
  Calibration calibration;
  /// From line integrals to filtered views.
  RowFilter filter;
  /// From filtered views to voxels.
  SystemGeometry geometry;
  /// For inspection: a sample of the views, and the rows of the full detector that every view gives to the volume.
  Survey survey;
  Range shared_rows;

  /// From line integrals to the views that `filter` takes, if they are not those already.
  Preparation preparation;

  /// What the row filter applies.
  const Calibration& filter_calibration() const { return preparation.empty() ? calibration : preparation.plain; }

  /// What its tables take of the host's memory.
  Index bytes() const;
};

/// Checks the request and runs the passes over the data that it needs. If only some `slices` will be reconstructed,
/// passes over all views read only the rows that those need.
FdkSetup set_up_fdk(const Request& request, const ProjectionSource& source, const Observer& observer = {},
                    std::optional<Range> slices = std::nullopt);

/// The pass over all views that finds the detector's stripes, if `corrections` ask for it. `rows` are those that the
/// preparation is to make.
void find_pattern(Calibration& calibration, Preparation& preparation, const Corrections& corrections,
                  const ProjectionSource& source, Range rows, const Observer& observer);

}  // namespace tomonest
