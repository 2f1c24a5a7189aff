#pragma once

#include "io/json.hpp"
#include "job/batch/small_slices.hpp"

namespace tomonest {

/// Every page starts so.
inline constexpr std::string_view kPageStart = "<!DOCTYPE html><!-- tomonest batch -->\n";

/// `scan` is an entry of the report.
inline bool needs_a_look(const Json& scan) { return scan["status"] == "failed" || !scan["findings"].empty(); }

/// A batch's report as one HTML file that needs no other. `slices` has an entry for each of its scans. With
/// `one_range`, all are drawn on one scale of greys.
std::string batch_page(const Json& raw_report, const std::vector<std::vector<SmallSlice>>& slices, bool one_range);

}  // namespace tomonest
