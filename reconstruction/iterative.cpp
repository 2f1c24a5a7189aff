#include "reconstruction/iterative.hpp"

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/methods/iterative/run.hpp"

namespace tomonest {

Solution iterative(const Request& request, const ProjectionSource& source, VolumeSink& sink, const Observer& observer,
                   const OnIteration& on_iteration, WorkFolder* folder) {
  const std::shared_ptr<void> limit = limit_threads(request.settings.threads);
  const IterativeSetup setup = set_up_iterative(request, source, observer);
  const Plan plan = plan_iterative(setup, choose_target(setup, observer), source, sink);
  Cluster alone;
  return run_iterative(request, setup, plan, source, sink,
                       {.cluster = alone, .folder = folder, .observer = observer, .on_iteration = on_iteration});
}

}  // namespace tomonest
