#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/file.hpp"

namespace tomonest::io {

inline constexpr Index kMaxTextBytes = 512 * kMiB;

/// UTF-8 with "\n" line ends, from UTF-8, UTF-16 or Latin-1 with any line ends and with or without a byte-order mark.
std::string decode_text(std::string_view bytes);

/// The decoded text. Files past `limit`, and binary ones, are refused.
std::string read_text(const fs::path& path, Index limit = kMaxTextBytes);

std::vector<std::string_view> split(std::string_view text, char separator);
std::string_view trim(std::string_view text);

/// A finite decimal number that fills all of `text`, whatever the locale.
std::optional<double> parse_number(std::string_view text);

/// The shortest text that reads back as `value`, in a form that every YAML reader takes for a number.
std::string format_number(double value);

}  // namespace tomonest::io
