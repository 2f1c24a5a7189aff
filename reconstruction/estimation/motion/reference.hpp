#pragma once

#include "reconstruction/estimation/motion/joint_fit.hpp"

namespace tomonest::motion {

/// The volume of a fit, to which other views are fitted one by one. Threads may do so at once, each for its own view.
class Reference {
 public:
  /// The fit has had `free`, of which a view's own are fitted here.
  Reference(const JointFit& fit, Freedoms free, Prior prior);

  const Scene& scene() const { return scene_; }

  /// Moves the view to where its picture is most like the model, if that is better than where it is.
  void find(const BinnedView& view, Departures& departures) const;
  /// Steps until a step is short, in samples. That leaves about a tenth of its length. Returns the view's errors.
  Departures::Five fit(const BinnedView& view, Departures& departures, double short_step = 0.08) const;
  /// Standard errors, with the volume held.
  Departures::Five errors_of(Index view, const Reprojection& compared, const Departures& departures) const;

 private:
  Scene scene_;
  Freedoms free_;
  Prior prior_;
  double chance_;
};

}  // namespace tomonest::motion
