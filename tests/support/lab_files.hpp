#pragma once

#include <string>
#include <vector>

#include "job/cure.hpp"
#include "reconstruction/fdk.hpp"
#include "tests/support/lab_scan.hpp"

namespace tomonest::test {

/// What a whole job makes of a scan.
struct Cured {
  Job job;
  Diagnosis diagnosis;

  Findings findings() const { return diagnosis.inspection ? diagnosis.inspection->findings : Findings{}; }
  bool is_withheld() const { return !withholding(findings(), {}).empty(); }
  /// The kinds of its cures, and then those of its findings with a "!" before each.
  std::string kinds() const;
  Volume volume() const;
};

/// A LabScan in a temporary folder. Its config states the rig's geometry, but for an axis in the middle and no roll.
class LabFiles {
 public:
  explicit LabFiles(const LabScan& scan);
  LabFiles(const LabFiles&) = delete;
  LabFiles& operator=(const LabFiles&) = delete;
  ~LabFiles();

  /// `assignments` are as for --set.
  Cured cured(const std::vector<std::string>& assignments = {}) const;
  Cured as_given(std::vector<std::string> assignments = {}) const;

 private:
  fs::path folder_;
  io::Document config_;
};

}  // namespace tomonest::test
