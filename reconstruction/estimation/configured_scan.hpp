#pragma once

#include <memory>
#include <optional>
#include <string>

#include "reconstruction/core/finding.hpp"
#include "reconstruction/core/source.hpp"
#include "reconstruction/geometry/shift_rows.hpp"
#include "reconstruction/methods/request.hpp"

namespace tomonest {

/// What is known of when a scan's flats were taken.
enum class FlatTimes {
  once,
  /// They come in several groups, which may be in the order of time.
  guessed,
  /// Their file has them among the views.
  known
};

/// A scan as a config describes it. The job implements it, so that cures can be tried with no knowledge of files.
class ConfiguredScan {
 public:
  virtual ~ConfiguredScan() = default;

  virtual const ProjectionSource& views() const = 0;
  /// In YAML. Empty if the key is absent.
  virtual std::string value_of(const std::string& key) const = 0;
  /// The value of `geometry.angles_deg` that has each angle multiplied.
  virtual std::string angles_times(double factor) const = 0;
  /// The value of `geometry.shifts` that gives the views these rows.
  virtual std::string shifts_value(const ShiftRows& rows) const = 0;
  /// The same scan with these keys set. Throws an InputError if they do not fit it.
  virtual std::unique_ptr<ConfiguredScan> with(const Keys& keys) const = 0;

  Request request;
  /// Absent with `vectors` and `rtk`.
  std::optional<CircularGeometry> circular;
  FlatTimes flat_times = FlatTimes::once;
  /// What its files leave in doubt.
  Findings doubts;
};

}  // namespace tomonest
