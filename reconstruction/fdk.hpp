#pragma once

#include <span>
#include <vector>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/tally.hpp"
#include "reconstruction/device/host_arrays.hpp"
#include "reconstruction/geometry/circular.hpp"
#include "reconstruction/methods/request.hpp"

namespace tomonest {

/// Filtered back-projection from any source to any sink. The sink holds `resolve_grid(request)`. What is wrong with
/// the scan becomes the observer's warnings.
Tally fdk(const Request& request, const ProjectionSource& source, VolumeSink& sink, const Observer& observer = {});

struct Volume {
  Grid grid;
  /// In 1/mm, x fastest.
  std::vector<float> voxels;

  float at(Index x, Index y, Index z) const { return voxels[grid.box().offset(x, y, z)]; }
};

/// The same, from an array of views x rows x columns to a new volume.
Volume fdk(const Request& request, std::span<const float> projections, const Observer& observer = {});

}  // namespace tomonest
