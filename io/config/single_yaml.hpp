#pragma once

#include <yaml-cpp/yaml.h>

#include <string>

namespace tomonest::io {

/// The one document in `text`. Throws a YAML::Exception for bad syntax, and for anything after that document.
YAML::Node load_single_yaml(const std::string& text);

}  // namespace tomonest::io
