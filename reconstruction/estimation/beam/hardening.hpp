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
};

/// What is known before a curve is fitted.
enum class Premise { none, broad_spectrum, uniform_sample };

/// Fits a curve that rises up to the line integral `peak`, and looks for as much proof as the premise leaves wanting.
Hardened find_hardening(const PreparedScan& scan, const FieldOfView& field, Premise premise, double peak,
                        const Observer& observer);

}  // namespace tomonest::beam
