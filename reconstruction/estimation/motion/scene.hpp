#pragma once

#include "reconstruction/estimation/motion/binned_view.hpp"
#include "reconstruction/estimation/motion/comparison.hpp"
#include "reconstruction/estimation/motion/departures.hpp"
#include "reconstruction/estimation/motion/upright_pair.hpp"

namespace tomonest::motion {

/// The part of space that is reconstructed: a cylinder along z.
struct Field {
  /// Its z is found from the views.
  Vec3 centre;
  /// Rays that pass farther from the centre are not used.
  double reach_mm = 0;
  /// The sample goes on beyond that, so the grid gets a rim that stands in for the rest.
  bool is_overfilled = false;
};

/// One view beside its reprojection, on an upright plane through the grid's centre.
struct Reprojection {
  UprightRays rays;
  Comparison comparison;
  /// The view, and the view less the projection of the volume.
  cv::Mat1f values, residual;
  Products products;
  /// What a departure of 1 does to the picture.
  std::array<Changes, kFreedoms> effects;
};

/// A small volume that views of one pitch are compared with.
class Scene {
 public:
  /// It holds what `views` see of the field. `setup` must outlive it.
  Scene(const Setup& setup, const Field& field, const std::vector<BinnedView>& views, const Departures& departures);

  const UprightPair& pair() const { return pair_; }
  Pitch pitch() const { return pitch_; }
  Vec3 centre_mm() const { return centre_; }
  Vec3 voxel_mm() const { return voxel_mm_; }
  /// In shares of the scan's peak for each mm.
  double attenuation_at(Vec3 point_mm) const;
  /// Takes the other's volume, as far as that reaches.
  void start_from(const Scene& coarser);

  Reprojection compare(const BinnedView& binned, const Departures::Five& own, const Departures::Five& shared) const;

  UprightPair::Voxels volume;

 private:
  /// A point or a step, from mm to voxels.
  Vec3 in_voxels(Vec3 mm) const { return {mm.x / voxel_mm_.x, mm.y / voxel_mm_.y, mm.z / voxel_mm_.z}; }
  /// With no window.
  UprightRays rays_of(Index number, const View& view) const;
  /// In voxels from the centre: the box about a binned view's rays, where they cross the plane.
  cv::Rect2d shadow_of(const BinnedView& binned, const View& view, const UprightRays& rays) const;
  /// From the plane's column and row, counted from its middle in half widths, to homogeneous pixels.
  cv::Matx33d pixels_from_plane(const View& view, const UprightRays& rays) const;
  void redraw(const BinnedView& binned, const View& view, Reprojection& into) const;
  Changes change_between(Index number, const View& from, const View& to, const UprightRays& rays) const;

  const Setup* setup_;
  Pitch pitch_;
  Vec3 voxel_mm_, centre_;
  /// In voxels.
  double reach_;
  /// Of the pictures.
  int columns_ = 0, rows_ = 0;
  UprightPair pair_{1, 1};
};

}  // namespace tomonest::motion
