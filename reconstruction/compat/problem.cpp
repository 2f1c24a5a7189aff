#include "reconstruction/compat/problem.hpp"

#include "reconstruction/error.hpp"
#include "reconstruction/pipeline/fdk_setup.hpp"

namespace tomonest {

Index Problem::table_bytes() const { return setup_of(*this).bytes(); }

Problem prepare(const Request& request, const ProjectionSource& source, const Observer& observer,
                std::optional<Range> slices) {
  FdkSetup setup = set_up_fdk(request, source, observer, slices);
  if (!setup.preparation.empty())
    throw InputError("this scan needs steps before the row filter, which a Problem cannot hold; call fdk()");
  const Packing packing = plan_packing(setup.geometry);
  return {.settings = std::move(setup.settings),
          .calibration = std::move(setup.calibration),
          .projector = std::move(setup.geometry),
          .redundancy = std::move(setup.filter.redundancy),
          .rays = std::move(setup.filter.rays),
          .response = std::move(setup.filter.response),
          .tails = std::move(setup.filter.tails),
          .layout = setup.filter.sizes,
          .packing = packing};
}

FdkSetup setup_of(const Problem& problem) {
  return {.settings = problem.settings,
          .calibration = problem.calibration,
          .filter = {.redundancy = problem.redundancy,
                     .rays = problem.rays,
                     .response = problem.response,
                     .tails = problem.tails,
                     .sizes = problem.layout},
          .geometry = problem.projector};
}

}  // namespace tomonest
