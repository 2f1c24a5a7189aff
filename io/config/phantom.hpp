#pragma once

#include "io/file.hpp"
#include "reconstruction/analysis/phantom.hpp"

namespace tomonest::io {

struct PhantomFile {
  Phantom shapes;
  /// The side of the cube, centred on the origin, that holds the phantom.
  double extent_mm = 0;
};

/// A description in YAML, or the built-in "shepp-logan".
PhantomFile load_phantom(const fs::path& path);

}  // namespace tomonest::io
