#pragma once

#include <string>

#include "io/json.hpp"

namespace tomonest::app {

/// A reconstruction's report, or a dry run's, for people.
std::string summarize(const Json& report);

/// The numbers of a JSON array, as in "512 x 512 x 300".
std::string join_numbers(const Json& numbers, const char* separator);

/// A line for each.
std::string describe_cures(const Json& report);

}  // namespace tomonest::app
