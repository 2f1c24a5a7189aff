#pragma once

#include <optional>

#include "io/json.hpp"
#include "job/job.hpp"
#include "reconstruction/methods/reconstruct.hpp"

// OUTPUT.resolved.yaml as the record of a finished run. Its comments say what made the volume beside it.
namespace tomonest {

/// The job's config with absolute paths, and with what was worked out written down. It runs as it is, from any folder.
io::Document resolved_config(const Job& job, const PreparedScan& scan, const Outline& outline);

/// All that the volume's bytes depend on but the processor, as text. Budgets and the numbers of threads and devices are
/// not among that.
std::string fingerprint(const Job& job, io::Document resolved);

/// The key or the input in which two fingerprints first differ.
std::string first_difference(const std::string& before, const std::string& now);

struct Record {
  /// Of the config as it was given, and as it was resolved.
  std::vector<std::string> fingerprints;
  std::vector<std::string> warnings;
  /// The part that does not depend on how long the run took.
  Json report;
};

/// Writes the resolved config beside the volume's `files`, which are not yet published, and returns its path. Its name
/// is OUTPUT.resolved.yaml, with a number before ".resolved" if that is an input or a file of the user's.
fs::path write_record(const Job& job, const io::Document& resolved, const Record& record,
                      const std::vector<fs::path>& files);

/// The record of the job's output, if a run with this fingerprint made it and it has not changed since.
std::optional<Record> find_record(const Job& job, const std::string& fingerprint);

}  // namespace tomonest
