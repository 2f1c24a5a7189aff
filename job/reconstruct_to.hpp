#pragma once

#include "job/work_folders.hpp"
#include "reconstruction/estimation/inspected.hpp"

namespace tomonest {

/// Reconstructs by the request's method, in this process and with no output file. What a solver's budgets cannot hold
/// goes to temporary files. It inspects the views unless they have been already.
inline Solution reconstruct_to(VolumeSink& sink, const Request& request, const ProjectionSource& source,
                               bool are_inspected, const Observer& observer) {
  TemporaryFolder folder;
  const std::unique_ptr<Reconstructor> method = make_reconstructor(request.grid, request.settings);
  const RunContext context{.observer = observer, .folder = &folder};
  if (!are_inspected) return reconstruct_request(request, source, *method, sink, context);
  return reconstruct({source, request.scan, request.corrections, observer}, *method, sink, context);
}

}  // namespace tomonest
