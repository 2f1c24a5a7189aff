#pragma once

#include <optional>

#include "job/projections.hpp"
#include "reconstruction/estimation/configured_scan.hpp"

namespace tomonest {

/// A config with its files opened and checked against one another.
struct Job : ConfiguredScan {
  using Opener = std::function<Projections(const io::Config&, io::Guard&)>;

  /// It reads headers, flats and darks. It reads projections only to learn which way a file's translation runs.
  Job(io::Config settings, const Observer& observer, const Opener& open = open_projections);

  io::Config config;
  /// `reconstruction.threads` holds while the job lasts.
  std::shared_ptr<void> thread_limit;
  std::shared_ptr<ImageSource> source;
  /// Of all projections, before `views` chooses among them.
  std::vector<double> all_angles_deg;
  /// It knows the config and every file that the config names.
  io::Guard guard;

  const ProjectionSource& views() const override { return *source; }
  std::string value_of(const std::string& key) const override;
  std::string angles_times(double factor) const override;
  std::string shifts_value(const ShiftRows& rows) const override;
  std::unique_ptr<ConfiguredScan> with(const Keys& keys) const override { return std::make_unique<Job>(changed(keys)); }
  /// As `with`. It opens the files again only if the keys choose among their frames, or turn them.
  Job changed(const Keys& keys) const;

  /// From here on the views stay in host memory once they are read, if that spares decoding them again or costs little,
  /// and leaves most of the budget. So many processes share the machine.
  void keep_views(int processes);

  /// Throws an InputError for a geometry from `vectors` or `rtk`.
  void require_circular() const;
  /// Looks for `unknowns` in the data. The job is not changed. If it is unsure of all, it tries the transposed images
  /// too, and its doubt says if those do better.
  Alignment find_alignment(Unknowns unknowns, const Observer& observer) const;
  /// The geometry keys, with their values, that would apply `found` to the config.
  std::vector<std::pair<std::string, io::Node>> changes_for(const Alignment& found) const;
  /// Settles each `auto` of the geometry, in the request and in the config's document.
  void resolve_alignment(const Observer& observer);

  /// Runs `call`, and puts the config's line before an InputError that has a key. A file that fails because it has
  /// changed meanwhile is the machine's fault, and not the input's.
  template <class Call>
  auto traced(const Call& call) const {
    try {
      return call();
    } catch (const InputError& error) {
      guard.require_unchanged();
      if (error.key().empty()) throw;
      throw config.document.locate(error);
    }
  }

 private:
  /// Without their flats and darks, which the request has.
  Projections projections_;
};

/// A job's views after the crop, the binning and every correction: columns x rows x views of float32. It makes the
/// passes over the scan that the corrections need.
std::unique_ptr<io::Image> line_integrals_of(const std::shared_ptr<const Job>& job, const Observer& observer);

/// The geometry of those views. `whole` is that of the job's full detector.
CircularGeometry binned_geometry(CircularGeometry whole, const Request& request);

}  // namespace tomonest
