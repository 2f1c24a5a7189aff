#pragma once

#include "job/job.hpp"
#include "reconstruction/pipeline/fdk_setup.hpp"
#include "reconstruction/pipeline/target.hpp"

namespace tomonest {

/// The job's config with absolute paths, and with what was worked out written down. It runs as it is, from any folder.
io::Document resolved_config(const Job& job, const FdkSetup& setup, const Target& target);

/// The name of the file, beside the volume, that holds it.
std::string resolved_config_name(const fs::path& output);

/// All that the volume's bytes depend on, as text. Budgets and the number of devices are not among that.
std::string fingerprint(const Job& job, io::Document resolved, const Target& target);

}  // namespace tomonest
