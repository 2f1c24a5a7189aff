#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/file.hpp"

namespace tomonest::io {

/// A path as a user wrote it, made absolute. Windows' backslashes separate folders, and "~/" is the home folder.
fs::path resolve_path(std::string text, const fs::path& base);

/// A path from a text file, whose names may be Latin-1 where those on the disk are UTF-8. A name that is not UTF-8
/// stays as it is if the disk has it, and is otherwise read as Latin-1. Throws if the disk has both.
fs::path spelt_as_on_disk(const fs::path& path);

/// The files that match, sorted by their numbers. Any part of the path may hold *, ? or [...], and the name may hold a
/// number field such as %04d. Case is ignored, and a name that exists as written is never a pattern. Throws if none
/// match.
std::vector<fs::path> expand(const fs::path& pattern);

/// Expands many patterns, and lists each folder only once.
class Expander {
 public:
  std::vector<fs::path> expand(const fs::path& pattern);
  /// Unsorted, and perhaps none.
  std::vector<fs::path> matches_of(const fs::path& pattern, bool want_folders);

 private:
  void add_matches(const fs::path& folder, const std::string& pattern, bool want_folders, std::vector<fs::path>& found);

  /// Each folder's entries, by their names in lower case.
  std::map<fs::path, std::multimap<std::string, fs::directory_entry>> listings_;
};

/// A pattern that matches exactly `name`.
std::string escape_pattern(std::string_view name);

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
