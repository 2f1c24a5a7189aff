#pragma once

#include <vector>

#include "reconstruction/geometry/scan.hpp"

namespace tomonest {

/// A smaller tilt is taken for a fault of the instrument.
inline constexpr double kLeastLaminographyTilt = radians(4.99);

/// One view seen from the rotation axis.
struct Pose {
  /// Radians; 0 when the beam runs along +y.
  double angle = 0;
  /// From the source to the axis, horizontally. 0 in parallel beam.
  double radius = 0;
  Vec3 along;
  Vec3 across;
};

/// The circle or the helix that a list of views turns out to follow.
///
/// A ray's fan coordinate is its angle to the axis in cone beam (radians), and its distance from the axis in parallel
/// beam (mm). It grows along `Pose::across`.
struct Orbit {
  Beam beam = Beam::cone;
  /// A point of the axis, which runs along z.
  Vec3 axis;
  std::vector<Pose> poses;
  /// The fan coordinates that every row of every view covers.
  double fan_low = 0;
  double fan_high = 0;
  /// The largest fan coordinate, by size, that any pixel has.
  double fan_reach = 0;
  /// Means over the views: the source's distance, and a pixel as it appears at the axis.
  double radius_mm = 0;
  double pixel_width_mm = 0;
  double pixel_height_mm = 0;
  /// The heights on the axis that the detector sees.
  double z_low_mm = 0;
  double z_high_mm = 0;
  /// The mean angle by which the beam rises through the detector's middle, if the detector faces it. Radians.
  double tilt = 0;
  /// The mean height at which that beam crosses the axis, and the radius within which all rows' rays hold that plane.
  double z_middle_mm = 0;
  double plane_radius_mm = 0;
  /// On a helix, a view lies at `base_mm + rise_mm * turned()[view]`. `rise_mm` is 0 on a circle.
  double rise_mm = 0;
  double base_mm = 0;

  bool is_helical() const { return rise_mm != 0; }

  /// The views' angles, counted on past each turn.
  std::vector<double> turned() const;

  bool is_laminography() const { return std::abs(tilt) > kLeastLaminographyTilt; }

  std::vector<double> angles() const;
  /// The radius of the cylinder that rays at fan coordinate `fan` touch.
  double radius_at(double fan) const { return beam == Beam::cone ? radius_mm * std::sin(fan) : fan; }
};

/// Throws an InputError for a fan whose half angle, in radians, is past the limit.
void require_narrow_fan(double half_angle);

/// Throws an InputError that names the trajectory if it is neither a circle nor a helix about z.
Orbit find_orbit(const Scan& scan);

}  // namespace tomonest
