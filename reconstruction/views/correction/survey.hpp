#pragma once

#include <array>
#include <functional>
#include <vector>

#include "reconstruction/core/observer.hpp"
#include "reconstruction/core/source.hpp"
#include "reconstruction/views/correction/pixel.hpp"

namespace tomonest {

/// A survey reads so many views, as `spread_views` picks them.
inline constexpr Index kSurveyedViews = 8;

/// Line integrals in a fixed sample of views and rows.
struct Survey {
  /// The largest by size.
  float peak = 0;
  /// The share of the sample that had no usable value.
  double repaired_share = 0;
  /// For the first and the last column: the mean over views as a share of the profile's top, in the row where that
  /// share is largest among the rows that hold the object.
  std::array<float, 2> edge_share{};
  /// Each view of the sample, and its rows with neighbouring columns joined.
  std::vector<std::pair<Index, std::vector<float>>> pictures;
  Index picture_rows = 0;
  Index picture_columns = 0;
  /// The median of the views' own peaks, without those that are 0, so that a wild pixel does not move it.
  float usual_peak = 0;

  /// With a smaller share, an edge is taken for air with a wrong white level, and not for the object.
  bool overfills(int side) const { return edge_share[side] >= 0.15F; }
};

Survey survey(const ProjectionSource& source, const PixelRules& rules);

/// For a scan whose sample is all zeros: the peak of the first view that is not, or else 0.
float first_peak(const ProjectionSource& source, const PixelRules& rules, const Observer& observer);

/// A turn about an upright axis moves mass along the rows, and keeps each row's sum. This is true if the surveyed views
/// keep their columns' sums instead. It looks at the views for which `is_sound` holds.
bool axis_lies_across(const Survey& survey, const std::function<bool(Index)>& is_sound);

}  // namespace tomonest
