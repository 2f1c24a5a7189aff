#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/file.hpp"

namespace tomonest::io {

/// Orders runs of digits by their value, so that 2 comes before 10.
bool natural_less(std::string_view a, std::string_view b);

/// A path as a user wrote it, made absolute. Windows' backslashes separate folders, and "~/" is the home folder.
fs::path resolve_path(std::string text, const fs::path& base);

/// A path from a text file, whose names may be Latin-1 where those on the disk are UTF-8. A name that is not UTF-8
/// stays as it is if the disk has it, and is otherwise read as Latin-1. Throws if the disk has both.
fs::path spelt_as_on_disk(const fs::path& path);

/// The files that match, in natural order. Any part of the path may hold *, ? or [...], and the name may hold a number
/// field such as %04d. Case is ignored, and a name that exists as written is never a pattern. Throws if none match.
std::vector<fs::path> expand(const fs::path& pattern);

/// A pattern that matches exactly `name`.
std::string escape_pattern(std::string_view name);

/// Throws if the numbers in the files' names skip or repeat one.
void require_unbroken_numbers(const std::vector<fs::path>& files);

/// A file name with one number field, as in slice_%04d.tif.
struct NumberedName {
  std::string before, after;
  int digits = 0;

  static std::optional<NumberedName> parse(const std::string& name);
  std::string name(Index number) const;
  /// True only for names that `name` could have made.
  bool matches(const std::string& name) const;
};

}  // namespace tomonest::io
