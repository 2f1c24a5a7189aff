#pragma once

#include <string>
#include <vector>

namespace tomonest::io {

/// In the order of the manual.
inline std::vector<std::string> config_sections() {
  return {"projections", "geometry", "corrections", "volume", "reconstruction", "output"};
}

}  // namespace tomonest::io
