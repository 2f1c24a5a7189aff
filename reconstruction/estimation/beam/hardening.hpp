#pragma once

#include <string>
#include <vector>

#include "reconstruction/views/field_of_view.hpp"
#include "reconstruction/views/prepared_scan.hpp"

namespace tomonest::beam {

struct Hardened {
  /// Constant first. Empty if there is nothing to cure, or no proof.
  std::vector<double> polynomial;
  /// What was seen. With no polynomial it is advice, or empty.
  std::string message;
  /// The RMS unevenness under the polynomial, as a share of the level.
  double left = 0;
};

/// Fits a curve that rises up to the line integral `peak`, and looks for its proof unless the search is `uniform`.
Hardened find_hardening(const PreparedScan& scan, const FieldOfView& field, CurveSearch search, double peak,
                        const Observer& observer);

}  // namespace tomonest::beam
