#pragma once

#include <tbb/cache_aligned_allocator.h>

#include <functional>
#include <opencv2/core.hpp>
#include <span>
#include <vector>

#include "reconstruction/estimation/motion/upright_rays.hpp"

namespace tomonest::motion {

/// Joseph's projector and its transpose for a small, smooth volume, in a cylinder. All rays of one column share their
/// way through the slices, which makes it several times as fast as the general pair. It integrates over depth, and
/// not over a ray's length. An image has a row for each of the view's columns. No sum depends on the count of threads.
class UprightPair {
 public:
  using Voxels = std::vector<float, tbb::cache_aligned_allocator<float>>;

  UprightPair(double radius, int slices);

  double radius() const { return radius_; }
  int slices() const { return slices_; }
  Voxels zeros() const { return Voxels(slab_count() * slab_floats()); }
  // Places are in voxels from the centre.
  /// Linear between voxels. The first slice and the last go on without end.
  float value_at(const Voxels& volume, Vec3 place) const;
  /// On all threads.
  Voxels filled(const std::function<float(Vec3)>& value) const;

  /// On one thread. It sets `image`, which has its size. `depths` gets the same with each voxel times its depth.
  void project(const Voxels& volume, const UprightRays& rays, cv::Mat1f& image, cv::Mat1f* depths = nullptr) const;
  /// The same for many views, on all threads.
  void project(const Voxels& volume, std::span<const UprightRays> rays, std::span<cv::Mat1f> images) const;
  /// On all threads. It sets `volume`. `scratch` saves allocations, if it is kept from call to call.
  void backproject(std::span<const UprightRays> rays, std::span<const cv::Mat1f> images, Voxels& volume,
                   std::vector<Voxels>& scratch) const;

 private:
  Index slab_count() const;
  Index slab_floats() const;
  Index offset_of(Index x, Index y, Index z) const;
  SlabShape shape_of(Index slab) const;

  double radius_;
  int slices_;
  /// Odd, so that lines of voxels fall into different sets of the cache.
  int width_;
  int slab_slices_ = slab_slices();
};

}  // namespace tomonest::motion
