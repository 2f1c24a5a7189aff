#pragma once

#include <array>
#include <string>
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
  transposed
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
                    "transposed"};
}

/// Something in a scan that would spoil its volume.
struct Finding {
  Fault kind = Fault::blank_views;
  /// Rising, and numbered as the user numbers them. Empty if the fault is not in some views.
  std::vector<Index> views;
  /// What was seen, and the cure.
  std::string message;
};

using Findings = std::vector<Finding>;

}  // namespace tomonest
