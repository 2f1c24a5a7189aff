#pragma once

#include <vector>

#include "io/file.hpp"
#include "reconstruction/core/finding.hpp"
#include "reconstruction/core/observer.hpp"

// The numbers in the names of a series of files.
namespace tomonest::io {

/// Orders runs of digits by their value, so that 2 comes before 10.
bool natural_less(std::string_view a, std::string_view b);

/// Names that differ only in their numbers go by those numbers' values, with signs and fractions. A '-' is a sign
/// unless all names have it. Other names go in natural order.
void sort_by_numbers(std::vector<fs::path>& files);

/// Throws if the numbers in the files' names skip or repeat one.
void require_unbroken_numbers(const std::vector<fs::path>& files);

/// Throws if the names are those of several numbered series, such as ramp_1, ramp_2, hann_1 and hann_2.
void require_one_series(const std::vector<fs::path>& files);
/// Throws if the names may also be meant in the opposite order, as tilt_-1, tilt_-2 may.
void require_one_order(const std::vector<fs::path>& files);

/// For sorted files with one view each. Where two numbers change in the names, one may be the angle and the other the
/// order of `angles_deg`. Returns the angles in the files' order, and adds any doubt to `doubts`.
std::vector<double> angles_for_files(const std::vector<fs::path>& files, std::vector<double> angles_deg,
                                     const Observer& observer, Findings& doubts);

}  // namespace tomonest::io
