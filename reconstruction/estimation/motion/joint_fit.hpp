#pragma once

#include <functional>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/estimation/motion/least_squares.hpp"

namespace tomonest::motion {

using SharedViews = std::shared_ptr<const std::vector<BinnedView>>;

struct Prior {
  /// What is believed of one view's departures, which are now `departures`.
  std::function<Beliefs(Index view, const Departures& departures)> beliefs_of;
  /// The beliefs are too loose to hold the sample in place.
  bool needs_gauge = true;
};

/// Fits a small volume and a scan's departures to some binned views, both at once. With the volume held, a departure
/// that it has partly taken in would only creep toward its value. Copies share the views.
class JointFit {
 public:
  /// It reconstructs under `start`, from a `coarser` volume if there is one. The references must outlive it.
  JointFit(const Setup& setup, const Field& field, SharedViews views, Departures start, const Observer& observer,
           const Scene* coarser = nullptr);

  const SharedViews& views() const { return views_; }
  const Scene& scene() const { return scene_; }
  const Departures& departures() const { return departures_; }
  std::vector<Index> view_numbers() const;
  double size_of(Freedom freedom) const { return departures_.size_of(freedom, view_numbers()); }
  /// In the order of the binned views.
  const std::vector<Reprojection>& reprojections() const { return reprojections_; }
  /// The sum over the views, whatever their gains and offsets.
  double misfit() const;
  /// The misfit that the reprojections would have against empty views.
  double signal() const;

  /// One step of Gauss and Newton, by so many `passes` of conjugate gradients. Returns the RMS of the largest step.
  double improve(Freedoms free, const Prior& prior, int passes);
  /// Keeps the volume.
  void move_to(Departures departures);

 private:
  void compare();
  void find_scales();
  /// Changes the volume. Returns the products of the changes with the residuals that are left.
  std::vector<Changes> solve(const DepartureFit* fit, int passes);

  SharedViews views_;
  const Setup* setup_;
  const Observer* observer_;
  Departures departures_;
  Scene scene_;
  std::vector<Reprojection> reprojections_;
  /// The preconditioner: a voxel that few rays cross takes longer steps.
  UprightPair::Voxels scales_;
};

}  // namespace tomonest::motion
