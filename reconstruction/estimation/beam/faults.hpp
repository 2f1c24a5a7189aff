#pragma once

#include <string>
#include <vector>

#include "reconstruction/core/finding.hpp"
#include "reconstruction/estimation/beam/dense_parts.hpp"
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
  bool operator==(const Question&) const = default;
};

inline Question question_in(const Corrections& corrections) {
  return {.curve = corrections.curve_search, .metal = corrections.finds_metal};
}

/// What a first look shows. For a sound scan, that is all the work.
struct Evidence {
  Question question;
  /// Hardening, as if there were no metal.
  Faults curve;
  /// Null where metal is no concern.
  std::shared_ptr<const Miniature> miniature;
  std::optional<DenseParts> dense;
  bool dense_parts_harden = false;
};

// These run on the CPU. They throw an InputError if `uniform` has nothing to fit on.

Evidence gather_evidence(const PreparedScan& scan, Redundancy redundancy, Question question, const Observer& observer);

/// Where there is metal, it fits the curve anew without that.
Faults faults_in(const Evidence& evidence, const PreparedScan& scan, const Observer& observer);

/// Both steps, as far as the scan's corrections ask for them.
Faults find_faults(const PreparedScan& scan, Redundancy redundancy, const Observer& observer);

}  // namespace tomonest::beam
