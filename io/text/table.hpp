#pragma once

#include <string>
#include <vector>

namespace tomonest::io {

/// Reads angles as people and scanners save them: one a line or all on one, under any header, with any separator, a
/// decimal point or comma, and perhaps other columns. `name` is for messages. Radians, if the header says so, become
/// degrees.
std::vector<double> parse_angles(std::string_view text, const std::string& name);

/// Reads twelve numbers a line.
std::vector<double> parse_vectors(std::string_view text, const std::string& name);

}  // namespace tomonest::io
