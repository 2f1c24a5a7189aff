#pragma once

#include <string>
#include <string_view>

#include "io/config/node.hpp"

namespace tomonest::io {

struct YamlError {
  /// Counted from 1.
  int line = 1;
  std::string message;
  /// The text is not YAML at all.
  bool syntax = false;
};

/// The one document in `text`. Throws a YamlError for bad syntax, a second document, a duplicate key, and too many
/// values. It goes by the parser's events, because yaml-cpp's own tree takes 380 bytes for each byte of a list.
Node read_yaml(std::string text);

/// In YAML's double quotes, "scan\flats\a.tif" would turn into control characters. No key wants those, so a string with
/// any escape other than \\, \", "\ " and hexadecimal ones is a Windows path. This doubles its backslashes, unless the
/// string has the tag !!str.
std::string protect_windows_paths(std::string_view yaml);

}  // namespace tomonest::io
