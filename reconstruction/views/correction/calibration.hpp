#pragma once

#include <optional>
#include <vector>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/source.hpp"
#include "reconstruction/geometry/scan.hpp"
#include "reconstruction/views/correction/pixel.hpp"

namespace tomonest {

struct HostAddress {
  template <class T>
  const T* operator()(const std::vector<T>& table) const {
    return table.empty() ? nullptr : table.data();
  }
};

/// Corrections with everything that depends on the data worked out. It is found in passes of its own, before any slab,
/// so that no voxel depends on how the volume is split.
struct Calibration {
  /// Its pointers are null; `rules` fills them in.
  PixelRules layout;
  std::vector<float> dark, gain, view_gain, view_offset, stripes;
  /// Set when the scan has no flats.
  std::optional<double> white_level;
  Index bad_pixels = 0;
  std::vector<float> drift, drift_places;

  /// `place` returns the address that a table has for the code that will read it, or null if it is empty.
  template <class Place>
  PixelRules rules(const Place& place) const {
    PixelRules placed = layout;
    placed.dark = place(dark);
    placed.gain = place(gain);
    placed.view_gain = place(view_gain);
    placed.view_offset = place(view_offset);
    placed.stripes = place(stripes);
    placed.drift = place(drift);
    placed.drift_places = place(drift_places);
    return placed;
  }
  PixelRules host_rules() const { return rules(HostAddress{}); }
  /// As a share of the counts in air. 0 if the pixels hold no counts.
  double one_count() const;
  PixelRegion crop() const { return {{layout.first_column, layout.end_column}, {layout.first_row, layout.end_row}}; }
  Index bytes() const {
    return kFloatBytes * Index(dark.size() + gain.size() + view_gain.size() + view_offset.size() + stripes.size() +
                               drift.size() + drift_places.size());
  }
};

/// What to tell a user whose counts are negative because they have overflowed `type`.
std::string wrapped_counts_advice(PixelType type);

/// The pixels that are used. Throws an InputError unless they lie on the detector, and fill a bin.
PixelRegion crop_of(const Corrections& corrections, const StackShape& shape);

/// Checks the corrections against the detector and lays out their tables. It reads no pixel. It takes up to
/// `spare_rows` binned rows on each side of the crop too.
Calibration lay_out(const Corrections& corrections, const StackShape& shape, Index spare_rows = 0);

/// Adds what must be measured: the white level, each view's air, and bad pixels. Rings are `find_stripes`' job.
void measure(Calibration& calibration, const Corrections& corrections, const ProjectionSource& source, AxisLine axis,
             const Observer& observer);

}  // namespace tomonest
