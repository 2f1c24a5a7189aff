#pragma once

#include <span>
#include <vector>

#include "reconstruction/estimation/motion/scene.hpp"

namespace tomonest::motion {

/// What is believed of a departure before the views are heard.
struct Belief {
  /// How far it lies from where it is now, and the standard deviation of that.
  double offset = 0;
  double spread = 1;
};

using Beliefs = std::array<Belief, kFreedoms>;

/// The linear fit of some departures to the residuals of some views, with the volume held. Each view's values are
/// fitted too: by a cubic, which takes up changes of brightness and most of any beam hardening.
class DepartureFit {
 public:
  struct Solution {
    /// For each view: the step of each departure, and what all that is fitted does to its picture.
    std::vector<std::array<double, kFreedoms>> steps;
    std::vector<Changes> changes;
  };

  /// `beliefs` has an entry for each view, and the first speaks for what they share. `chance` is the misfit that one
  /// unknown takes away by chance. With `gauges`, one for each view, the sample's place is held where the beliefs have
  /// it.
  DepartureFit(std::span<const Reprojection> views, Freedoms free, std::span<const Beliefs> beliefs, double chance,
               std::span<const Gauge> gauges = {});

  /// For residuals that have these products with the changes. Without `believes`, the solution is linear in them.
  Solution solve(std::span<const Changes> products, bool believes) const;

 private:
  static constexpr int kOwn = kViewFreedoms + kChanges - kGain;
  /// With a Lagrange multiplier for each part of the gauge.
  static constexpr int kShared = kFreedoms - kViewFreedoms + Gauge::cols;

  struct Part {
    cv::Matx<double, kChanges, kOwn> own;
    cv::Matx<double, kChanges, kShared> shared;
    cv::Matx<double, kOwn, kOwn> inverse;
    cv::Matx<double, kOwn, kShared> coupling;
    cv::Vec<double, kOwn> pull;
  };

  std::vector<Part> parts_;
  cv::Matx<double, kShared, kShared> inverse_;
  cv::Vec<double, kShared> pull_;
};

/// What is left of one view's products once its values and some departures have been fitted.
class Remainder {
 public:
  Remainder(const Reprojection& view, Freedoms fitted);

  double misfit() const { return products_.of_residual; }
  /// The misfit that a departure of 1 would add.
  double stiffness(const Changes& effect) const { return effect.dot(products_.among_changes * effect); }
  /// Its square is the misfit that fitting it would take away.
  double score(const Changes& effect) const;

 private:
  void take_out(const Changes& effect);

  Products products_;
  /// Nearly nothing is left of a change whose stiffness has fallen under this.
  cv::Matx<double, kChanges, kChanges> negligible_;
};

/// The misfit that one unknown of a view takes away by chance, or by the model's own faults. It is measured with
/// decoys: distortions that no instrument makes, such as a shift of the picture's two halves against each other.
double chance_gain(std::span<const Reprojection> views, Freedoms fitted);

/// The part of that which is new in each view, as noise is. Neighbours in `views` are neighbours on the orbit.
double noise_gain(std::span<const Reprojection> views, Freedoms fitted);

}  // namespace tomonest::motion
