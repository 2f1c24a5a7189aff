#pragma once

#include <memory>
#include <optional>
#include <string>

#include "reconstruction/estimation/axis/estimate.hpp"
#include "reconstruction/estimation/beam/faults.hpp"
#include "reconstruction/estimation/configured_scan.hpp"
#include "reconstruction/estimation/inspection/inspection.hpp"

namespace tomonest {

/// A scan under the cures that have been taken so far. It works out what is asked of it once, and its copies share
/// that.
class Trial {
 public:
  /// The references must outlive it.
  Trial(const ConfiguredScan& scan, const std::string& held_key, const Observer& observer);

  const ConfiguredScan& scan() const { return *state_->scan; }
  const Request& request() const { return scan().request; }
  const Observer& observer() const { return *observer_; }
  const Cures& cures() const { return cures_; }
  bool follows_an_orbit() const;

  const PreparedScan& prepared() const;
  const Inspection& inspection() const;
  bool finds(Fault kind) const;
  /// With kQuickSampling, for a circular geometry.
  const AxisFinder& axis_finder() const;
  const AxisEstimate& axis() const;
  const beam::Evidence& beam_evidence(beam::Question question) const;
  /// Frees its views.
  void drop_axis_finder() const { state_->finder.reset(); }

  /// Whether the config leaves a key to be found: it is absent, or says `auto`.
  bool is_open(const std::string& key) const;
  /// Nothing if the cure would replace what the user has stated, or does not fit the scan.
  std::optional<Trial> with(Cure cure) const;
  /// As `with`, but it asks no leave of the keys that are stated.
  std::optional<Trial> changed_by(Cure cure) const;
  /// Becomes `with` the cure, if it can.
  bool take(const Cure& cure);
  /// Whether the user has left a key to be found, whatever a cure has set since.
  bool was_open(const std::string& key) const;
  /// As `take`, but it may replace an earlier cure of its kind.
  bool revise(const Cure& cure);
  /// Takes back the cure of a kind, which must be there.
  void withdraw(Fault kind);
  const std::string& held_key() const { return *held_key_; }

 private:
  struct State {
    std::shared_ptr<const ConfiguredScan> scan;
    std::optional<PreparedScan> prepared;
    std::optional<Inspection> inspection;
    std::optional<AxisFinder> finder;
    std::optional<AxisEstimate> axis;
    std::optional<beam::Evidence> beam;
  };

  const ConfiguredScan* given_;
  std::shared_ptr<State> state_;
  const std::string* held_key_;
  const Observer* observer_;
  Cures cures_;
};

/// Its key is a list of views, flats or darks to skip.
bool leaves_frames_out(const Cure& cure);

}  // namespace tomonest
