#include "job/batch/batch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>

#include "io/config/binding.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/open.hpp"
#include "io/output/replace.hpp"
#include "job/batch/relocation.hpp"
#include "job/batch/results.hpp"
#include "job/batch/scans.hpp"
#include "job/run/reconstruct.hpp"
#include "job/warning_log.hpp"
#include "reconstruction/core/machine.hpp"
#include "reconstruction/core/parallel.hpp"

namespace tomonest {
namespace {

/// One scan at a time has the devices and the budgets, in their order.
class Turns {
 public:
  bool has_come(Index scan) {
    const std::scoped_lock lock(mutex_);
    return next_ == scan;
  }
  void wait_for(Index scan) {
    std::unique_lock lock(mutex_);
    passed_.wait(lock, [&] { return next_ == scan; });
  }
  void pass(Index scan) {
    wait_for(scan);
    const std::scoped_lock lock(mutex_);
    ++next_;
    passed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable passed_;
  Index next_ = 0;
};

/// Brings views into the system's cache, which gives way when memory is short, for as long as `goes_on`.
void read_ahead(const Job& job, const std::function<bool()>& goes_on) {
  const StackShape shape = job.source->shape();
  std::vector<std::byte> view(shape.rows * shape.row_bytes());
  const Index views = std::min(shape.views, available_host_memory() / 4 / std::ssize(view));
  for (Index i = 0; i < views && goes_on(); ++i) job.traced([&] { job.source->read(i, {0, shape.rows}, view.data()); });
}

/// Returns the output that all scans have in common.
io::Output name_volumes(std::vector<BatchScan>& scans, const fs::path& folder) {
  io::Output output;
  for (BatchScan& scan : scans) {
    if (scan.failure) continue;
    const fs::path given = io::Config(scan.config).output.path;
    const fs::path path = folder / scan.name / (given.empty() ? "volume.mha" : given.filename());
    scan.config.set("output.volume", io::node_of(path));
    output = io::Config(scan.config).output;
    io::require_storable(path, {.type = output.type});
  }
  return output;
}

/// A scan fails if its volume would replace what any scan reads.
void spare_all_inputs(std::vector<BatchScan>& scans) {
  io::Guard inputs;
  for (const BatchScan& scan : scans) {
    if (!scan.config.root().items.empty()) inputs.protect(inputs_of(scan.config));
  }
  for (BatchScan& scan : scans) {
    if (scan.failure) continue;
    try {
      for (const fs::path& file : io::files_of_output(io::Config(scan.config).output.path))
        inputs.require_free(file, true);
    } catch (const InputError&) {
      scan.failure = current_failure();
    }
  }
}

/// Gets the progress of a part that begins at `start` and takes `share` of the whole.
Observer part_of(Observer whole, double start, double share) {
  if (whole.on_progress)
    whole.on_progress = [report = whole.on_progress, start, share](double done) { report(start + share * done); };
  return whole;
}

class BatchRun {
 public:
  BatchRun(const Batch& batch, const Observer& observer)
      : batch_(batch),
        observer_(observer),
        folder_(io::without_detours(batch.folder)),
        scans_(list_scans(batch.config, batch.scans, batch.views_each, observer)),
        output_(name_volumes(scans_, folder_)),
        results_(folder_, batch.config.path(), scans_, batch.one_range) {}

  Json run() {
    if (batch_.force) spare_all_inputs(scans_);
    if (batch_.one_range && is_integer(output_.type) && !output_.range) settle_range();
    results_.save();
    try {
      // While one lane sums its scan, the other opens, aligns and reads the next.
      parallel_lanes(std::ssize(scans_), 2, [&](Index scan, int /*lane*/) { run_scan(scan); });
    } catch (const Interrupted&) {
      results_.save();
      throw;
    }
    return results_.save();
  }

 private:
  /// An earlier run's range stays, so that its volumes do.
  void settle_range() {
    std::optional<GreyRange> range = batch_.force ? std::nullopt : results_.earlier_range();
    if (!range) {
      if (observer_.on_status) observer_.on_status("finding the range");
      range = common_range(scans_, part_of(observer_, 0, 0.5));
      observer_ = part_of(observer_, 0.5, 0.5);
    }
    if (!range) return;
    results_.set_range(*range);
    for (BatchScan& scan : scans_) scan.config.set("output.range", io::Node::numbers({range->low, range->high}));
  }

  /// `waited` gets the seconds that it spent before its turn, once it was ready.
  Json reconstruct_in_turn(Index number, const Observer& observer, double& waited) {
    const std::shared_ptr<void> passing(nullptr, [&](void* /*none*/) { turns_.pass(number); });
    observer.check_stop();
    if (scans_[number].failure) return {};
    const auto await_turn = [&](const Job& job) {
      const Stopwatch watch;
      read_ahead(job, [&] { return !turns_.has_come(number); });
      turns_.wait_for(number);
      waited = watch.seconds();
      observer.check_stop();
      if (observer_.on_status) observer_.on_status(fmt::format("scan {} of {}", number + 1, scans_.size()));
    };
    const RunOptions options{.force = batch_.force,
                             .resume = true,
                             .strict = batch_.strict,
                             .may_restart = batch_.force,
                             .when_open = await_turn};
    return reconstruct(io::Config(scans_[number].config), options, observer);
  }

  void run_scan(Index number) {
    const BatchScan& scan = scans_[number];
    const double share = 1 / static_cast<double>(scans_.size());
    Observer named = part_of(observer_, static_cast<double>(number) * share, share);
    named.on_warning = [&](const std::string& message) { observer_.warn(scan.name + ": " + message); };
    const WarningLog log(named);
    std::optional<Failure> failure = scan.failure;
    Json entry{{"findings", Json::array()}, {"cures", Json::array()}};
    std::vector<SmallSlice> slices;
    try {
      double waited = 0;
      const Json report = reconstruct_in_turn(number, log.observer(), waited);
      if (!failure) {
        const std::unique_ptr<io::Image> volume = io::open_volume(report.value("output", ""));
        const Index side = scans_.size() <= kManyScans ? kSide : kSide / 2;
        slices = small_slices_of(*volume, side);
        std::ranges::move(slices_of_cure(scan.config, report["cures"], side, observer_), std::back_inserter(slices));
        entry = entry_of(report, waited);
        entry["unit"] = volume->info().scale.unit;
      }
    } catch (...) {
      failure = current_failure();
    }
    if (failure) entry.update(failure->details);
    std::vector<std::string> warnings = log.warnings();
    for (const Json& finding : entry["findings"]) std::erase(warnings, finding.value("message", ""));
    entry["warnings"] = warnings;
    if (failure) {
      entry.update({{"status", "failed"}, {"error", failure->message}, {"exit_code", failure->exit_code}});
      named.warn("failed: " + failure->message);
    }
    results_.add(number, entry, std::move(slices));
  }

  static Json entry_of(const Json& report, double waited) {
    Json entry{{"status", report.value("finished_before", false) ? "kept" : "done"},
               {"volume", report["output"]},
               {"seconds", report.value("seconds", 0.0) - waited}};
    for (const char* key : {"findings", "cures", "axis_column", "roll_deg", "size", "device", "clipped_voxels"}) {
      if (report.contains(key)) entry[key] = report[key];
    }
    return entry;
  }

  /// The pixels along a slice on the page. Past so many scans they are halved, to keep the page small.
  static constexpr Index kSide = 256;
  static constexpr std::size_t kManyScans = 100;

  const Batch& batch_;
  Observer observer_;
  fs::path folder_;
  std::vector<BatchScan> scans_;
  io::Output output_;
  BatchResults results_;
  Turns turns_;
};

}  // namespace

Json run_batch(const Batch& batch, const Observer& observer) { return BatchRun(batch, observer).run(); }

}  // namespace tomonest
