#pragma once

#include <opencv2/core.hpp>
#include <vector>

#include "reconstruction/estimation/motion/freedom.hpp"
#include "reconstruction/geometry/circular.hpp"

namespace tomonest::motion {

/// But for the parallax, each is in the pixels by which it moves the edge of the field.
struct Departures {
  using Five = cv::Vec<double, kViewFreedoms>;

  std::vector<Five> views;
  Five shared;

  double& of(Freedom freedom, Index view) {
    return freedom < kViewFreedoms ? views[view][freedom] : shared[freedom - kViewFreedoms];
  }
  double of(Freedom freedom, Index view) const {
    return freedom < kViewFreedoms ? views[view][freedom] : shared[freedom - kViewFreedoms];
  }
  void clear(Freedom freedom);
  /// The RMS over some views.
  double size_of(Freedom freedom, const std::vector<Index>& some) const;
};

/// Each column is a change of one view's departures that the views cannot tell from another. The sample's place along
/// x, y and z, and its size, change the volume and no more. A shift, a turn and a tip of all views are the axis', the
/// roll's and the central row's.
using Gauge = cv::Matx<double, kViewFreedoms, 7>;

/// A stated geometry, and what Departures make of it.
class Setup {
 public:
  /// The detector has `columns` x `rows` pixels, and the field reaches `radius` of them from the axis.
  Setup(const CircularGeometry& geometry, Index columns, Index rows, double radius);

  /// Without its lists.
  const CircularGeometry& stated() const { return stated_; }
  /// The detector, with no views.
  const Scan& detector() const { return detector_; }
  const Station& station(Index view) const { return stations_[view]; }
  Departures at_rest() const { return {.views = std::vector<Departures::Five>(stations_.size())}; }

  /// What a departure of 1 is in the config's own unit: pixels, degrees, or mm for a zoom.
  double unit_of(Freedom freedom) const;

  /// Another central row also lifts the orbit here, so that the sample's picture stays where it was.
  View view(Index view, const Departures::Five& own, const Departures::Five& shared) const;
  View view(Index i, const Departures& departures) const { return view(i, departures.views[i], departures.shared); }

  Gauge gauge_of(Index view, Freedoms free) const;
  /// Takes what the gauge can explain out of the departures of `some` views.
  void centre(Departures& departures, const std::vector<Index>& some, Freedoms free) const;

  /// The share of the detector whose mirror image about the axis is on the detector too.
  double overlap(const Departures::Five& shared) const;

  /// `whole` is the stated geometry with its lists.
  CircularGeometry applied(const CircularGeometry& whole, const Departures& departures) const;

 private:
  void move_detector(CircularGeometry& geometry, const Departures::Five& shared) const;
  Station moved(Index view, const Departures::Five& own, const Departures::Five& shared) const;

  CircularGeometry stated_;
  Scan detector_;
  std::vector<Station> stations_;
  double radius_;
};

}  // namespace tomonest::motion
