#pragma once

#include "io/config/config.hpp"

namespace tomonest {

/// Turns a config that names one scan's files into one that names another's. docs/batch.md has the rules.
class Relocation {
 public:
  /// `scans` are absolute. Throws an InputError if the config is wrong for all of them.
  Relocation(io::Document config, const std::vector<fs::path>& scans);

  io::Document config_for(const fs::path& scan) const;

 private:
  fs::path moved(const fs::path& input, const fs::path& scan) const;

  io::Config model_;
  /// The config's projections, without a dataset's name.
  fs::path projections_;
  /// The folder of the config's own scan.
  fs::path home_;
};

/// The files that a config names for reading, as far as they exist.
std::vector<fs::path> inputs_of(const io::Document& config);

/// It is `folder`, or lies below it. Both are absolute and have no "..".
bool lies_in(const fs::path& path, const fs::path& folder);

/// A file's name without its format's ending.
fs::path stem_of(const fs::path& file);

}  // namespace tomonest
