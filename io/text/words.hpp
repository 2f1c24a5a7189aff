#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tomonest::io {

inline constexpr std::string_view kDigits = "0123456789";

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// The runs of letters and of digits in a name or a heading, in lower case. A capital after a small letter starts a
/// run.
std::vector<std::string> words_of(std::string_view text);

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> known) {
  return std::find(known.begin(), known.end(), word) != known.end();
}

/// Millimetres in one of `unit`, if it is a length. It may be a symbol or a name, in any case, and a plural.
std::optional<double> millimetres_in(std::string_view unit);

}  // namespace tomonest::io
