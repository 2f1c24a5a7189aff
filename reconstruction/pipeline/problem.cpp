#include "reconstruction/pipeline/problem.hpp"

#include "reconstruction/pipeline/fdk_setup.hpp"

namespace tomonest {

Index Problem::table_bytes() const {
  const auto per_view = Index{sizeof(ViewRays) + sizeof(DetectorFromVoxel) + 4 * sizeof(Index)};
  return calibration.bytes() + kFloatBytes * Index(redundancy.table.size() + response.size()) +
         projector.view_count() * per_view;
}

Problem prepare(const Request& request, const ProjectionSource& source, const Observer& observer,
                std::optional<Range> slices) {
  FdkSetup setup = set_up_fdk(request, source, observer, slices);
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

}  // namespace tomonest
