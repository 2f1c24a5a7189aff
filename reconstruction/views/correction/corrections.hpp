#pragma once

#include <array>
#include <optional>
#include <vector>

#include "reconstruction/core/index.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest {

enum class Values { intensity, line_integrals };
constexpr auto names_of(Values) { return std::array{"intensity", "line_integrals"}; }
enum class Truncation { automatic, extend, none };
constexpr auto names_of(Truncation) { return std::array{"auto", "extend", "none"}; }
enum class FlatsOverTime { mean, interpolate };
constexpr auto names_of(FlatsOverTime) { return std::array{"mean", "interpolate"}; }

/// Which pixels count as outliers: any, or only lone spots whose value is too high, too low, or either.
enum class Spots { any, high, low, both };
constexpr auto names_of(Spots) { return std::array{"any", "high", "low", "both"}; }

/// Whether `beam_hardening` is to be fitted: where the scan proves hardening, or on the word that the sample is
/// uniform.
enum class CurveSearch { none, automatic, uniform };

inline constexpr int kMaxPolynomialTerms = 8;
inline constexpr int kMaxOutlierSize = 7;

/// A rectangle of the full detector.
struct PixelRegion {
  Range columns, rows;
};

/// One flat or dark, as the means of a grid of patches.
struct CoarseFrame {
  static constexpr Index kSide = 8;
  std::array<double, kSide * kSide> patches{};
  /// The standard error of a patch, from the differences of neighbouring pixels.
  double error = 0;
  /// Among all frames of its kind, of which some may have been left out.
  Index number = 0;
};

/// The flats that were taken at one time.
struct FlatGroup {
  /// When, counted in views: -0.5 is just before the first.
  double view = 0;
  std::vector<float> mean;
  /// How many of the `flat_frames` are its own.
  Index frames = 0;
};

/// The time of one of `groups` groups that are spread evenly from before the first of `views` views to after the last.
inline double even_flat_time(Index group, Index groups, Index views) {
  return static_cast<double>(group * views) / static_cast<double>(groups - 1) - 0.5;
}

/// Paganin's phase retrieval, for a sample of one material.
struct Paganin {
  /// The ratio of the material's phase shift to its absorption.
  double delta_beta = 0;
  double energy_kev = 0;
  /// From the sample to the detector. In a cone it may be left to the geometry.
  std::optional<double> distance_mm;
};

/// What to do to raw pixels before they are filtered. Pixel numbers count the full, unbinned image.
struct Corrections {
  Values values = Values::line_integrals;
  /// Mean images of the full detector, or empty.
  std::vector<float> flat, dark;
  /// The counts of air, for scans without flats: a number, or a high percentile of the scan.
  std::optional<double> white_level;
  bool estimate_white_level = false;
  /// Pixels that see only air. Each view is scaled to make their mean transmission 1, or its line
  /// integrals are offset to make their mean 0.
  std::optional<PixelRegion> air;
  std::optional<PixelRegion> crop;
  Index binning = 1;

  bool bad_pixels = false;
  /// A pixel this far from the median of its window (in transmission, or in line integrals) takes the median. 0 is off.
  double outlier_threshold = 0;
  int outlier_size = 3;
  /// The widest stripe to remove, in pixels.
  Index rings = 0;
  /// A polynomial in the line integral, constant first.
  std::vector<double> beam_hardening{0, 1};
  Truncation truncation = Truncation::automatic;

  /// The frames that `flat` and `dark` are the means of, for inspection to compare. They may be left empty.
  std::vector<CoarseFrame> flat_frames, dark_frames;
  std::optional<Paganin> paganin;
  /// None, or at least two in the order of time. Each view's flat is then interpolated, and `flat` is their mean.
  std::vector<FlatGroup> flat_groups;
  /// Find and remove stripes of every kind.
  bool stripes = false;
  /// As `bad_pixels`, but only those that no sample could imitate.
  bool stuck_pixels = false;
  Spots spots = Spots::any;
  /// A starved ray is taken to have so many counts above the dark level. 0 is off.
  double least_counts = 0;
  /// What a pixel of line integrals holds where the line integral is 0.
  double offset = 0;
  /// For counts: the transmission that `air` is given, where the beam is not at its full brightness there.
  double air_level = 1;
  CurveSearch curve_search = CurveSearch::none;
  /// A voxel that reaches this is metal, and the rays through it are not trusted. 0 is off.
  double metal_per_mm = 0;
  /// `metal_per_mm` is to be found, if the scan proves metal.
  bool finds_metal = false;
  /// Of a round sample that is wider than the field. 0 if that is not known.
  double sample_diameter_mm = 0;

  /// All views must be read for the detector's own pattern, before any can be corrected.
  bool needs_pattern() const { return rings > 0 || stripes; }
};

}  // namespace tomonest
