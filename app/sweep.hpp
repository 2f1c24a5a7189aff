#pragma once

#include <optional>

#include "io/config/document.hpp"
#include "io/json.hpp"

namespace tomonest::app {

/// The values that `preview` gives one key in turn.
struct Sweep {
  std::string key;
  /// Set if only this element of a list changes. -1 is the last.
  std::optional<Index> element;
  std::vector<io::Node> values;

  /// KEY=FROM:TO:STEP or KEY=A,B,C. A key needs no section, and may end in [element].
  static Sweep parse(const std::string& text);

  void assign(const io::Node& value, io::Document& document) const;
  /// As in "axis_column = 511.5".
  std::string label(const io::Node& value) const;
  /// Its part of the report.
  Json describe() const;
};

}  // namespace tomonest::app
