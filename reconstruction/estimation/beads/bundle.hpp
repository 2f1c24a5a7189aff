#pragma once

#include <array>
#include <bitset>

#include "reconstruction/estimation/beads/tracks.hpp"

namespace tomonest::beads {

/// The scale is the source's distance from the axis in a cone, and the pixel's width in a parallel beam.
enum Number : int { kScale, kDistance, kAxisColumn, kCentralRow, kRoll, kSlant, kTilt, kNumbers };

using Numbers = cv::Vec<double, kNumbers>;

/// Fits a geometry and the beads' places to their tracks, all at once.
struct Bundle {
  Bundle(const CircularGeometry& stated, const Scan& detector, Tracks followed);

  /// It has all views.
  Scan scan() const { return scan_for(numbers); }
  /// By Levenberg and Marquardt's steps. It trusts a shadow less, the farther off it is. Sets the errors and the
  /// residual.
  void adjust();

  CircularGeometry geometry;
  Scan detector;
  Tracks tracks;
  Numbers numbers, errors;
  std::bitset<kNumbers> free;
  /// If it is not 0, each track's bead is held so far from the next one's.
  double spacing_mm = 0;
  /// The usual error of a shadow's place along one direction, and the RMS of both, in pixels.
  double noise = INFINITY;
  double residual = INFINITY;

 private:
  struct Equations;

  Scan scan_for(const Numbers& values) const;
  /// The shadows' offsets from where a geometry puts them, track by track.
  std::vector<cv::Point2d> offsets(const Scan& scan, const std::vector<Vec3>& places) const;
  std::vector<Vec3> places() const;
  double spacing_misfit(const std::vector<Vec3>& places, std::size_t bead) const;
  double misfit(const Numbers& values, const std::vector<Vec3>& places) const;
  Equations equations() const;
};

}  // namespace tomonest::beads
