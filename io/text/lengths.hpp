#pragma once

#include <optional>
#include <string_view>

namespace tomonest::io {

/// Millimetres in one of `unit`, if it is a length. It may be a symbol or a name, in any case, and a plural.
std::optional<double> millimetres_in(std::string_view unit);

}  // namespace tomonest::io
