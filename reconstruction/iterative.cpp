#include "reconstruction/iterative.hpp"

#include "reconstruction/estimation/inspected.hpp"

namespace tomonest {

Solution iterative(const Request& request, const ProjectionSource& source, VolumeSink& sink, const Observer& observer,
                   const OnIteration& on_iteration, WorkFolder* folder) {
  if (request.settings.method == Method::fbp)
    throw InputError("reconstruction.method", "method: fbp does not iterate; choose iterative, cgls or sirt");
  return reconstruct_request(request, source, *make_reconstructor(request.grid, request.settings), sink,
                             {observer, on_iteration, folder});
}

}  // namespace tomonest
