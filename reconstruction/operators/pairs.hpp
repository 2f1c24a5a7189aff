#pragma once

#include "reconstruction/projectors/chooser.hpp"

namespace tomonest {

/// Where to project. `auto` takes strips only if the caller `bears_strips`.
inline Target choose_pair(const RayGeometry& geometry, const Settings& settings, bool bears_strips,
                          const Observer& observer, int local_rank = 0) {
  Target target = choose_devices(settings, observer, local_rank);
  choose_projector({.geometry = geometry.system,
                    .rays = &geometry,
                    .matched = !bears_strips,
                    .sampling = settings.sampling,
                    .observer = observer},
                   target);
  return target;
}

/// One for each of the target's workers. The references must outlive them.
inline std::vector<std::unique_ptr<Projector>> make_pairs(const RayGeometry& geometry, Target target,
                                                          const Launch& launch, const Observer& observer) {
  const ProjectorMaker make = choose_projector({.geometry = geometry.system,
                                                .rays = &geometry,
                                                .sampling = target.sampling,
                                                .launch = launch,
                                                .observer = observer},
                                               target);
  std::vector<std::unique_ptr<Projector>> pairs;
  for (int worker = 0; worker < target.workers(); ++worker) pairs.push_back(make(target.info(worker)));
  return pairs;
}

}  // namespace tomonest
