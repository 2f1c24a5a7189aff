#pragma once

#include "reconstruction/methods/reconstruct.hpp"
#include "reconstruction/methods/request.hpp"

namespace tomonest {

/// Warns of what contradicts the geometry, as far as a few views show it.
void check_geometry(const PreparedScan& scan, const Outline& outline, const Observer& observer);

/// `reconstruct`, while rank 0 inspects the views that go by. What it finds becomes warnings too.
Solution reconstruct_inspected(const PreparedScan& scan, Reconstructor& method, VolumeSink& sink, RunContext context);

/// Both of them, from a request's source on. `method` is made for that request.
Solution reconstruct_request(const Request& request, const ProjectionSource& source, Reconstructor& method,
                             VolumeSink& sink, const RunContext& context);

}  // namespace tomonest
