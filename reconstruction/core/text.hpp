#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reconstruction/core/index.hpp"

namespace tomonest {

/// The words for an enum that users spell, in the enumerators' order. Each such enum has a `names_of` beside it.
template <class Enum>
struct Names {
  static constexpr auto kAll = names_of(Enum{});
};

template <class Enum>
std::string name_of(Enum value) {
  return Names<Enum>::kAll.at(static_cast<std::size_t>(value));
}

template <class Enum>
std::optional<Enum> find_name(std::string_view word) {
  const auto& all = Names<Enum>::kAll;
  const auto found = std::ranges::find(all, word);
  return found == all.end() ? std::nullopt : std::optional(static_cast<Enum>(found - all.begin()));
}

/// The position of `word` among `choices`. Otherwise an InputError that names `what` and suggests a spelling.
std::size_t choose(std::string_view what, std::string_view word, const std::vector<std::string>& choices);

template <class Enum>
Enum parse_name(std::string_view what, std::string_view word) {
  return static_cast<Enum>(choose(what, word, {Names<Enum>::kAll.begin(), Names<Enum>::kAll.end()}));
}

/// "; did you mean 'x'?" if one of `choices` is close to `word`, else nothing.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& choices);

std::string lower_case(std::string_view text);

/// As in "view 3" or "views 3, 57 to 59". `numbers` rise. A long list is cut short.
std::string name_numbers(const std::string& noun, const std::vector<Index>& numbers);

/// As in "1.5 GiB".
std::string format_bytes(Index bytes);

/// Reads "8 GiB", "512MB" or a plain count of bytes.
Index parse_bytes(std::string_view text);

}  // namespace tomonest
