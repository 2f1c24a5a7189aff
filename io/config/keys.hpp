#pragma once

#include <string>
#include <vector>

#include "io/config/binding.hpp"
#include "io/config/value_type.hpp"

namespace tomonest::io {

/// All that is known of one key of a config. key_table.cpp has them all.
struct Key {
  /// As in "reconstruction.filter".
  std::string name;
  ValueType type;
  /// In YAML. It is read in the place of an absent key.
  std::string fallback;
  /// For the manual, where there is no such value or it is not all: what an absent key stands for.
  std::string if_absent;
  /// In Markdown. Links start from docs/.
  std::string meaning;
  Binding binding;
  /// A resolved config gets its value, as the run worked it out. Other keys stay as they were written.
  bool resolved = false;
  /// The Python functions that take it as a keyword, under its name without its section.
  std::vector<std::string> keyword_of;

  std::string section() const { return name.substr(0, name.find('.')); }
  std::string short_name() const { return name.substr(name.find('.') + 1); }
};

/// In the order in which they are read, and in which the manual lists them.
const std::vector<Key>& config_keys();
std::vector<std::string> config_sections();

/// A whole config.
ValueType config_type();

nlohmann::ordered_json json_of(const Node& node);

/// The JSON schema of a config, as `schema`, and the table's other columns, as `keys`.
nlohmann::ordered_json describe_keys();

}  // namespace tomonest::io
