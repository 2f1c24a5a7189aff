#pragma once

#include <string>
#include <vector>

namespace tomonest::io {

/// Reads angles by the rules of docs/formats.md, and returns degrees. `name` is for messages.
std::vector<double> parse_angles(std::string_view text, const std::string& name);

}  // namespace tomonest::io
