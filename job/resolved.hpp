#pragma once

#include "job/job.hpp"
#include "reconstruction/pipeline/fdk_setup.hpp"
#include "reconstruction/pipeline/target.hpp"

namespace tomonest {

/// The job's config with absolute paths, and with what was worked out written down. It runs as it is, from any folder.
io::Document resolved_config(const Job& job, const FdkSetup& setup, const Target& target);

/// The file, beside the volume, that is to hold it: OUTPUT.resolved.yaml, or with a number before ".resolved" if that
/// is an input or a file of the user's.
fs::path resolved_config_path(const Job& job);

/// All that the volume's bytes depend on, as text. Budgets and the number of devices are not among that.
std::string fingerprint(const Job& job, io::Document resolved, const Target& target);

}  // namespace tomonest
