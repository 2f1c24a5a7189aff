#include "reconstruction/alignment/alignment.hpp"

#include "reconstruction/core/error.hpp"
#include "reconstruction/estimation/axis/estimate.hpp"

namespace tomonest {

Alignment align(const ProjectionSource& source, const CircularGeometry& geometry, const Corrections& corrections,
                Unknowns unknowns, const Observer& observer) {
  const StackShape shape = source.shape();
  if (std::ssize(geometry.angles_deg) != shape.views) throw InputError("there must be one angle for each projection");
  const Scan as_given = make_scan(geometry, shape.columns, shape.rows);
  const PreparedScan scan(source, as_given, corrections, observer);
  return AxisFinder(scan, geometry, kThoroughSampling, observer).find(unknowns);
}

}  // namespace tomonest
