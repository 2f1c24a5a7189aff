#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "reconstruction/core/text.hpp"

namespace tomonest {

/// docs/inspection.md describes each.
enum class Fault {
  blank_views,
  dark_views,
  saturated_views,
  repeated_views,
  saturated_flats,
  sample_in_flats,
  odd_flats,
  odd_darks,
  air_level,
  air_drift,
  jump,
  not_closed,
  turns_differ,
  dark_edges,
  wrong_values,
  wrapped_counts,
  sinograms,
  transposed,
  wide_object,
  no_air,
  folded_hardening,
  unusable_pixels,
  file_order,
  radians,
  axis,
  roll,
  sense,
  tilt,
  helix,
  missing_directions,
  drifting_flats,
  offset,
  stuck_pixels,
  zingers,
  starved_rays,
  rings,
  motion,
  central_row,
  slant,
  hardening,
  metal
};

constexpr auto names_of(Fault) {
  return std::array{"blank_views",
                    "dark_views",
                    "saturated_views",
                    "repeated_views",
                    "saturated_flats",
                    "sample_in_flats",
                    "odd_flats",
                    "odd_darks",
                    "air_level",
                    "air_drift",
                    "jump",
                    "not_closed",
                    "turns_differ",
                    "dark_edges",
                    "wrong_values",
                    "wrapped_counts",
                    "sinograms",
                    "transposed",
                    "wide_object",
                    "no_air",
                    "folded_hardening",
                    "unusable_pixels",
                    "file_order",
                    "radians",
                    "axis",
                    "roll",
                    "sense",
                    "tilt",
                    "helix",
                    "missing_directions",
                    "drifting_flats",
                    "offset",
                    "stuck_pixels",
                    "zingers",
                    "starved_rays",
                    "rings",
                    "motion",
                    "central_row",
                    "slant",
                    "hardening",
                    "metal"};
}

/// Config keys, as in "geometry.axis_column", each with its value in YAML.
using Keys = std::vector<std::pair<std::string, std::string>>;

inline constexpr const char* kSkippedViewsKey = "projections.views.skip";

/// What takes a fault away. It only sets keys, so that a resolved config repeats it with no search.
struct Cure {
  Fault kind = Fault::blank_views;
  Keys keys;
  /// What was seen, and what is done about it.
  std::string message;
};

using Cures = std::vector<Cure>;

/// Something that is wrong with a scan.
struct Finding {
  Fault kind = Fault::blank_views;
  /// Rising, and numbered as the user numbers them. Empty if the fault is not in some views.
  std::vector<Index> views;
  /// What was seen, and the way out.
  std::string message;
  /// The volume would be wrong. Otherwise it may be somewhat worse for it.
  bool spoils = true;
  /// Where the scan itself tells one.
  std::optional<Cure> cure;
};

using Findings = std::vector<Finding>;

}  // namespace tomonest
