#pragma once

#include <string>
#include <vector>

#include "reconstruction/core/finding.hpp"
#include "reconstruction/views/prepared_scan.hpp"

namespace tomonest::beam {

/// What a tube's broad spectrum has done to a scan. docs/beam.md has the methods.
struct Faults {
  /// For `beam_hardening`. Empty if the scan proves none.
  std::vector<double> polynomial;
  /// For `metal`. 0 if the scan proves no streaks.
  double metal_per_mm = 0;
  /// The same as keys, with what was seen.
  Cures cures;
  /// For a sample that looks hardened, but proves nothing.
  std::string advice;
};

struct Question {
  CurveSearch curve = CurveSearch::none;
  bool metal = false;

  bool asks_anything() const { return curve != CurveSearch::none || metal; }
};

inline Question question_in(const Corrections& corrections) {
  return {.curve = corrections.curve_search, .metal = corrections.finds_metal};
}

// These run on the CPU. They throw an InputError if `uniform` has nothing to fit on.

/// Hardening, as if there were no metal.
Faults find_curve(const PreparedScan& scan, Redundancy redundancy, CurveSearch search, const Observer& observer);

/// Goes on from the `curve` that `find_curve` gave. Where there is metal, it fits the curve anew without that.
Faults with_metal(Faults curve, const PreparedScan& scan, Redundancy redundancy, Question question,
                  const Observer& observer);

/// Both steps, as far as the scan's corrections ask for them.
Faults find_faults(const PreparedScan& scan, Redundancy redundancy, const Observer& observer);

}  // namespace tomonest::beam
