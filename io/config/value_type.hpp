#pragma once

#include <limits>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "io/config/field.hpp"

namespace tomonest::io {

/// What a value in a config may be. Both the reader's checks and the JSON schema follow from it.
struct ValueType {
  enum class Kind { word, off, boolean, number, integer, text, path, memory, list, map, any_of };
  static constexpr double kUnbounded = std::numeric_limits<double>::infinity();

  Kind kind = Kind::number;
  std::vector<std::string> words;
  /// Of a number, or of a list's length.
  double least = -kUnbounded;
  double most = kUnbounded;
  /// A number must lie above `least`, and an integer must be odd.
  bool above_least = false;
  bool odd = false;
  /// A list's one kind of item, a map's members, or the forms of `any_of`.
  std::vector<ValueType> parts;
  /// As a member of a map.
  std::string name;
  bool required = false;

  /// In some form, or in some part.
  bool takes_paths() const;
};

/// Throws a ConfigError unless `field` is of the type. Members that are absent pass, unless they are required.
void check(const Field& field, const ValueType& type);

nlohmann::ordered_json schema_of(const ValueType& type);

namespace types {

ValueType words(std::vector<std::string> words);
template <class Enum>
ValueType words() {
  return words({Names<Enum>::kAll.begin(), Names<Enum>::kAll.end()});
}
ValueType automatic();
/// `off`, or `false`, which is what YAML 1.1 makes of it.
ValueType off();
ValueType boolean();
ValueType number();
ValueType positive(double most = ValueType::kUnbounded);
ValueType between(double least, double most);
ValueType integer(Index least, Index most);
ValueType odd_integer(Index least, Index most);
/// Any single value, as it is written.
ValueType text();
ValueType path();
/// As in "8 GiB".
ValueType memory();
ValueType list(ValueType item, double fewest = 0, double most = ValueType::kUnbounded);
ValueType tuple(ValueType item, int count);
ValueType map(std::vector<ValueType> members);
ValueType member(std::string name, ValueType type);
ValueType required(std::string name, ValueType type);
/// At most one form is a list and one a map. Of the others, the last takes what no word before it matches.
ValueType any_of(std::vector<ValueType> forms);

}  // namespace types

}  // namespace tomonest::io
