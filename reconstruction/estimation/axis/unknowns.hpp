#pragma once

namespace tomonest {

/// What to look for. The rest is taken from the geometry.
struct Unknowns {
  bool axis = true;
  bool roll = true;
};

}  // namespace tomonest
