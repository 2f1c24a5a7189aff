#pragma once

#include "job/job.hpp"

namespace tomonest {

/// A job's views after the crop, the binning and every correction: columns x rows x views of float32. It makes the
/// passes over the scan that the corrections need.
std::unique_ptr<io::Image> line_integrals_of(const std::shared_ptr<const Job>& job, const Observer& observer);

/// The geometry of those views. `whole` is that of the job's full detector.
CircularGeometry binned_geometry(CircularGeometry whole, const Request& request);

}  // namespace tomonest
