#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tomonest::io {

enum class Role { projections, flats, darks, other };

/// For a word in lower case.
std::optional<Role> role_of_word(const std::string& word);

/// By the last word of the name that says anything, since a sample's own name comes first.
std::optional<Role> role_in(std::string_view name);

}  // namespace tomonest::io
