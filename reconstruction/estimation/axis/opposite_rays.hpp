#pragma once

#include <vector>

#include "reconstruction/estimation/axis/mismatch.hpp"
#include "reconstruction/estimation/axis/sinogram.hpp"

namespace tomonest {

/// A guess at where the axis lies on the detector.
struct AxisGuess {
  double column = 0;
  double roll_deg = 0;
};

/// Compares the slopes of profiles that were measured along the same lines from opposite sides.
///
/// Off the central plane, opposite rays of a cone lie in one vertical plane but tilt opposite ways. So profiles are
/// blurred along the axis, the more the farther they are from that plane.
class OppositeRays {
 public:
  /// `sense` is 1 for the angles as given, and -1 for their negatives. Pairs reach `half_width` full-detector pixels
  /// from the axis. `budget` bounds the samples of one comparison.
  OppositeRays(const Sinogram& sinogram, const CircularGeometry& geometry, double central_row, int sense,
               double half_width, double budget);

  bool empty() const { return directions_ == 0; }
  /// Compares the rays that stay on the detector for guesses near `window`.
  Mismatch compare(AxisGuess guess, AxisGuess window) const { return compare(guess, window, {1, 1, 1}); }
  Mismatch compare(AxisGuess guess, AxisGuess window, const ComponentWeights& weights) const;

 private:
  /// A place between two views. `share` may lie a little outside 0 to 1 at the end of an arc.
  struct Between {
    int first = -1;
    int second = -1;
    float share = 0;
  };
  struct Pair {
    Between there, back;
    bool valid() const { return there.first >= 0 && back.first >= 0; }
  };
  struct Frame;

  Between locate(double angle, double reach) const;
  Pair pair_at(double direction, double offset, double reach) const;
  Frame frame_for(AxisGuess guess, AxisGuess window) const;
  void take_slopes(const Frame& frame, Index direction, SlopePairs& found) const;

  const Sinogram& sinogram_;
  const CircularGeometry& geometry_;
  double central_row_;
  int sense_;
  double step_ = 0;
  /// Distances from the axis, in full-detector pixels.
  std::vector<double> offsets_;
  Index directions_ = 0;
  bool turns_ = false;
  std::vector<Pair> pairs_;
};

/// The widest distance from the axis that both sides of the sinogram cover in all bands, less a margin.
double overlap_of(const Sinogram& sinogram, const CircularGeometry& geometry, double central_row, AxisGuess guess);

}  // namespace tomonest
