#pragma once

#include "reconstruction/geometry/system_geometry.hpp"

namespace tomonest {

using Projector = SystemGeometry;

/// Release 0.1's name for `make_system_geometry`.
inline Projector make_projector(const Scan& scan, const Grid& grid, Vec3 axis = {},
                                std::optional<double> mask_radius_mm = std::nullopt) {
  return make_system_geometry(scan, grid, axis, mask_radius_mm);
}

}  // namespace tomonest
