#pragma once

#include <map>
#include <optional>
#include <string>

#include "reconstruction/core/index.hpp"

namespace tomonest::io {

/// A scanner's INI-like file. Sections and keys are looked up in any case, and an empty value is an absent one.
/// A value may stand in double quotes.
/// It is not read with inih, whose packaged builds give no line numbers, cut long lines and join indented ones.
class Ini {
 public:
  /// `name` is for messages.
  Ini(std::string_view text, std::string name);

  bool has_section(std::string_view section) const;
  /// The first by name that has the key, or "".
  std::string section_with(std::string_view key) const;
  /// Empty if absent.
  std::string text(std::string_view section, std::string_view key) const;
  /// A decimal comma is accepted. Text that is no number is an error.
  std::optional<double> number(std::string_view section, std::string_view key) const;
  /// The same, and anything but a positive number is an error.
  std::optional<double> positive(std::string_view section, std::string_view key) const;
  std::optional<Index> count(std::string_view section, std::string_view key) const;

  /// Throws an InputError with the key's line.
  [[noreturn]] void fail(std::string_view section, std::string_view key, const std::string& message) const;

 private:
  struct Entry {
    std::string value;
    int line = 0;
    /// The line of another, different value for the same key, or 0.
    int conflict = 0;
  };
  const Entry* find(std::string_view section, std::string_view key) const;

  std::string name_;
  std::map<std::pair<std::string, std::string>, Entry> entries_;
};

}  // namespace tomonest::io
