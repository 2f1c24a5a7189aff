#pragma once

#include "io/scanner/draft.hpp"
#include "reconstruction/core/observer.hpp"

namespace tomonest {

/// Drafts a config, to be saved at `config` and to write `volume`, from a scan's folder or a scanner's file.
/// `assignments` are "section.key=value". If nothing is left unknown and the projections are there, the data check the
/// sense of rotation.
io::Draft draft_config(const fs::path& scan, const fs::path& config, const std::vector<std::string>& assignments,
                       const std::string& volume, const Observer& observer = {});

}  // namespace tomonest
