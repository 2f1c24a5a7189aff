#pragma once

#include <optional>

#include "reconstruction/estimation/motion/scene.hpp"

namespace tomonest::motion {

/// A scan as the search for its departures reads it: some of its views, at any pitch.
class BinnedScan {
 public:
  /// Nothing if the scan is too small to tell, or has no picture. The references must outlive it.
  static std::optional<BinnedScan> of(const PreparedScan& scan, const CircularGeometry& geometry,
                                      const Observer& observer);

  const PreparedScan& scan() const { return *scan_; }
  const Observer& observer() const { return *observer_; }
  const Setup& setup() const { return setup_; }
  const Field& field() const { return field_; }
  /// Those that this geometry has, and that its views could show.
  Freedoms possible() const { return possible_; }
  /// The side of one of the job's pixels, in those of the full detector.
  double pixel() const { return static_cast<double>(scan_->corrections().binning); }
  /// In the same. A smaller departure does no harm, and a thin wire that crosses pixels can imitate it.
  double least_departure() const { return 0.2 * pixel(); }

  /// The sample reaches past a side of the detector, if only the short side of a half fan.
  bool is_cut() const;
  /// The last view on the orbit is a neighbour of the first.
  bool is_closed() const;
  /// No two views are nearly opposite. Then a volume can take in a wrong axis, roll or turn, and its reprojections do
  /// not show them.
  bool is_short_arc() const;
  /// Hardly any view has an opposite one. Then a volume can take in shifts that change slowly.
  bool is_one_sided() const;
  /// At most so many views of each turn, spread evenly. Neighbours in the list are neighbours on the orbit.
  std::vector<Index> some_views(Index in_turn) const;
  /// It gives the field about so many samples across, or fewer if `views` of that size would be too many.
  Pitch pitch_for(double samples, Index views) const;
  /// That of cubic voxels, as far as the rows allow.
  Pitch pitch_of(double across) const;

  BinnedView read(Index view, Pitch pitch) const;
  std::vector<BinnedView> read(const std::vector<Index>& views, Pitch pitch) const;

 private:
  BinnedScan(const PreparedScan& scan, const CircularGeometry& geometry, const Field& field, const Observer& observer);

  const PreparedScan* scan_;
  const Observer* observer_;
  Field field_;
  Setup setup_;
  Freedoms possible_;
  std::vector<Index> path_;
  double turns_ = 1;
  /// From the last view on the orbit to the first. A helix has none.
  std::optional<double> gap_deg_;
};

}  // namespace tomonest::motion
