#pragma once

#include <string>
#include <string_view>

namespace tomonest::io {

/// In YAML's double quotes, "scan\flats\a.tif" would turn into control characters. No key wants those, so a string with
/// any escape other than \\, \", "\ " and hexadecimal ones is a Windows path. This doubles its backslashes, unless the
/// string has the tag !!str.
std::string protect_windows_paths(std::string_view yaml);

}  // namespace tomonest::io
