#include "reconstruction/views/pixel_rays.hpp"

namespace tomonest {

std::vector<PixelRays> pixel_rays(const Scan& detector, const Grid& grid) {
  std::vector<PixelRays> all;
  for (const View& view : detector.views) {
    PixelRays& rays = all.emplace_back();
    for (int axis = 0; axis < 3; ++axis) {
      Vec3 along;
      along[axis] = 1;
      rays.pixel_mm[axis] = pixel_plane(detector, view, grid.center_mm, along);
      rays.direction[axis] = detector.beam == Beam::cone ? pixel_plane(detector, view, view.source, along)
                                                         : PixelPlane{static_cast<float>(view.source[axis])};
      rays.voxels_per_mm[axis] = static_cast<float>(1 / grid.voxel_mm[axis]);
      rays.centre[axis] = static_cast<float>(grid.size[axis]) / 2;
    }
  }
  return all;
}

}  // namespace tomonest
