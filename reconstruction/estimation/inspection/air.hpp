#pragma once

#include <functional>
#include <optional>

#include "reconstruction/estimation/inspection/evidence.hpp"

namespace tomonest {

/// Turns a thumbnail's value into one that grows with the sample's thickness.
using Reading = std::function<double(double)>;

/// The mean of the sound views' thumbnails.
Series mean_thumbnail(const Evidence& evidence);

/// That mean under one reading.
struct Profile {
  Profile(const Thumbnails& thumbnails, const Series& mean, Reading read);

  Reading read;
  Index cells = 0;
  Series values;
  /// The thinnest and the thickest parts, but for a few cells.
  double low = 0;
  double high = 0;
  /// Of one cell. It is what all views share: the flats' noise, and gains that the flats miss.
  double noise = 0;
  /// The same for the mean over the bands.
  double column_noise = 0;

  double mean(Index band, Range of_cells) const;
};

/// What the views show at their left and right edges, where those are level, thinnest and clear of the sample.
struct Air {
  /// For each sound view.
  Series levels;
  /// Of one level, from photons.
  double noise = 0;
  /// Of all levels together, from `Profile::noise`.
  double shared_noise = 0;
  /// The sample stands out from the edges, and does not just rise from them.
  bool level_beside_sample = false;
  /// The edges are also too level to be part of a sample that is wider than the detector.
  bool certain = false;
  /// How far the sample stands out from it, and how far it rises toward the sample beyond its noise.
  double sample = 0;
  double rise = 0;
  /// A part of it, with pixels enough to tell each view's level.
  PixelRegion region;
};

std::optional<Air> find_air(const Evidence& evidence, const Profile& profile);

/// For line integrals whose air is at `level`.
Cure by_offset(double level);

/// A sample that leaves no air for `white_level: auto`, or that is too wide for its level to be known.
void find_wide_object(const Evidence& evidence, const Profile& profile, Findings& findings);

/// Columns at the left or the right edge that the beam does not reach. They show in the flats, or else in `profile`.
std::optional<Finding> find_slits(const Evidence& evidence, const Profile& profile);

}  // namespace tomonest
