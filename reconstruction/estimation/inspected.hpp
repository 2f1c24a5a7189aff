#pragma once

#include "reconstruction/methods/reconstruct.hpp"
#include "reconstruction/methods/request.hpp"

namespace tomonest {

/// `reconstruct`, while rank 0 inspects the views that go by. What it finds becomes warnings too.
Solution reconstruct_inspected(const PreparedScan& scan, Reconstructor& method, VolumeSink& sink, RunContext context);

/// The same from a request's source on. `method` is made for that request.
Solution reconstruct_request(const Request& request, const ProjectionSource& source, Reconstructor& method,
                             VolumeSink& sink, const RunContext& context);

}  // namespace tomonest
