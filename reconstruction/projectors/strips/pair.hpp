#pragma once

#include "reconstruction/projectors/offer.hpp"
#include "reconstruction/projectors/strips/pair_plan.hpp"

namespace tomonest::strips {

/// Projects through strips, and back-projects with the weights that make that nearly the transpose.
std::unique_ptr<Projector> make_pair(const std::shared_ptr<const PairPlan>& plan, const ProjectorNeeds& needs,
                                     const DeviceInfo& device);

}  // namespace tomonest::strips
