#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "reconstruction/core/index.hpp"

namespace tomonest {

/// Specialised beside each enum that users spell: `kAll` holds the words in the enumerators' order.
template <class Enum>
struct Names;

template <class Enum>
std::string name_of(Enum value) {
  return Names<Enum>::kAll.at(static_cast<std::size_t>(value));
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

/// As in "1.5 GiB".
std::string format_bytes(Index bytes);

/// Reads "8 GiB", "512MB" or a plain count of bytes.
Index parse_bytes(std::string_view text);

}  // namespace tomonest
