#pragma once

#include "job/work_folders.hpp"
#include "reconstruction/estimation/inspected.hpp"

namespace tomonest {

/// Reconstructs by the request's method, in this process and with no output file. What a solver's budgets cannot hold
/// goes to temporary files.
inline Solution reconstruct_to(VolumeSink& sink, const Request& request, const ProjectionSource& source,
                               const Observer& observer) {
  TemporaryFolder folder;
  return reconstruct_request(request, source, *make_reconstructor(request.grid, request.settings), sink,
                             {.observer = observer, .folder = &folder});
}

}  // namespace tomonest
