#pragma once

#include <array>
#include <optional>

#include "io/config/config.hpp"
#include "io/json.hpp"
#include "reconstruction/core/observer.hpp"

namespace tomonest {

struct Projection {
  fs::path volume;
  fs::path stack;
  /// Columns and rows. With them, the config's images need not exist.
  std::optional<std::array<Index, 2>> detector;
  bool force = false;
};

/// Writes a volume's line integrals in a config's geometry. Returns the report that docs/commands.md describes.
Json project(const Projection& wanted, io::Config config, const Observer& observer);

}  // namespace tomonest
