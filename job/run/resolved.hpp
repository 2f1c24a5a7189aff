#pragma once

#include "job/job.hpp"
#include "reconstruction/methods/reconstruct.hpp"

namespace tomonest {

/// The job's config with absolute paths, and with what was worked out written down. It runs as it is, from any folder.
io::Document resolved_config(const Job& job, const PreparedScan& scan, const Outline& outline);

/// All that the volume's bytes depend on but the processor, as text. Budgets and the numbers of threads and devices are
/// not among that.
std::string fingerprint(const Job& job, io::Document resolved);

/// The key or the input in which two fingerprints first differ.
std::string first_difference(const std::string& before, const std::string& now);

}  // namespace tomonest
