#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/file.hpp"

namespace tomonest::io {

inline constexpr Index kMaxTextBytes = 512 * kMiB;
inline constexpr std::size_t kNowhere = std::string_view::npos;

/// The file's bytes, for a library that decodes its own format. Files past `limit` are refused.
std::string read_file(const fs::path& path, Index limit = kMaxTextBytes);

// The next four keep the manual's promise that text files may be UTF-8, UTF-16 or Latin-1, with any line ends. They
// serve only formats that have no library, and configs, whose Windows paths must be found before yaml-cpp sees them.

/// With "\n" line ends and no byte-order mark. UTF-16 becomes UTF-8, and all other bytes stay as they are.
std::string decode_text(std::string bytes);
/// `decode_text` of `read_file`. A binary file is refused.
std::string read_text(const fs::path& path, Index limit = kMaxTextBytes);
bool is_ascii(std::string_view text);
/// `text` itself if it is UTF-8, and otherwise its reading as Latin-1.
std::string as_utf8(std::string text);
/// `as_utf8` of `read_text`, for tables and scanners' files. A config's paths must keep their bytes.
std::string read_utf8(const fs::path& path, Index limit = kMaxTextBytes);

std::vector<std::string_view> split(std::string_view text, char separator);
std::string_view trim(std::string_view text);

/// A finite decimal number that fills all of `text`, whatever the locale.
std::optional<double> parse_number(std::string_view text);

/// The shortest text that reads back as `value`, in a form that every YAML reader takes for a number.
std::string format_number(double value);

}  // namespace tomonest::io
