#pragma once

#include "reconstruction/geometry/helix.hpp"
#include "reconstruction/geometry/orbit.hpp"
#include "reconstruction/geometry/system_geometry.hpp"
#include "reconstruction/methods/request.hpp"
#include "reconstruction/views/filtering/redundancy.hpp"

namespace tomonest {

/// The scan as it is after the request's crop and binning.
Scan binned_scan(const Request& request);

/// What a request's views see.
struct FieldOfView {
  /// Binned, and flattened if its detector is curved.
  Scan scan;
  Orbit orbit;
  RedundancyWeights redundancy;
  std::optional<Helix> helix;
  /// The request's, with what that leaves open filled in.
  Grid grid;
};

/// It reads no pixel. A fault of the orbit that the whole detector does not have is blamed on the crop.
FieldOfView field_of_view(const Request& request, const Observer& observer = {});

/// The orbit, for a solver. Its grid fills the field, so a helix must leave no gaps anywhere in that.
Orbit orbit_over_field(Request request);

/// Where the field's voxels meet the views of `sampled`, with every view's weight 1.
SystemGeometry system_in(const FieldOfView& field, const Scan& sampled, bool masked);

}  // namespace tomonest
