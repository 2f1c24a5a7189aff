#include "job/run/reconstruct.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <optional>
#include <utility>

#include "io/config/field.hpp"
#include "io/formats/formats.hpp"
#include "io/output/file_sink.hpp"
#include "io/output/replace.hpp"
#include "io/text/text_file.hpp"
#include "job/cure.hpp"
#include "job/failure.hpp"
#include "job/run/figures.hpp"
#include "job/run/record.hpp"
#include "job/run/room.hpp"
#include "job/warning_log.hpp"
#include "reconstruction/core/machine.hpp"
#include "reconstruction/device/budgets.hpp"
#include "reconstruction/device/cpu/back_end.hpp"
#include "reconstruction/device/gpu.hpp"
#include "reconstruction/estimation/inspected.hpp"

namespace tomonest {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, read_seconds, filter_seconds, backproject_seconds, write_seconds, child_grids,
                                   repaired_pixels)

namespace {

Index count_from_environment(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr) return 0;
  const double value = io::parse_number(text).value_or(0);
  if (value < 1 || value > 1e9) throw InputError(fmt::format("{} must be a count from 1 to 1e9", name));
  return static_cast<Index>(value);
}

/// A launcher may hide all GPUs but one from each process, so their numbers tell nothing.
int count_gpu_sharers(const Target& target, Cluster& cluster) {
  const std::vector<std::string>& own = target.gpu_uuids;
  const std::vector<std::string> all = cluster.exchange(fmt::format("{}", fmt::join(own, " ")));
  return static_cast<int>(std::count_if(all.begin(), all.end(), [&](const std::string& others) {
    return std::any_of(own.begin(), own.end(),
                       [&](const std::string& uuid) { return others.find(uuid) != std::string::npos; });
  }));
}

/// Throws unless the report's findings let its volume be published. An `earlier` run may have done so already.
void require_publishable(const Json& report, const io::InspectionConfig& config, bool strict, bool earlier) {
  std::vector<std::string> all;
  std::vector<std::string> spoiling;
  std::string cause;
  for (const Json& finding : report.at("findings")) {
    const std::string kind = finding.at("kind");
    if (std::ranges::count(all, kind) == 0) all.push_back(kind);
    if (!finding.value("spoils", true) || config.accepted.contains(*find_name<Fault>(kind))) continue;
    if (std::ranges::count(spoiling, kind) == 0) spoiling.push_back(kind);
    if (cause.empty()) cause = finding.at("message");
  }
  if (strict && !all.empty()) {
    throw Withheld(fmt::format("--strict: the scan has faults ({}); {}", fmt::join(all, ", "),
                               earlier ? "an earlier run has published its volume" : "the volume was not published"),
                   report);
  }
  if (spoiling.empty()) return;
  const std::string flags = fmt::format("--accept {} --resume", fmt::join(spoiling, ","));
  throw Withheld(
      earlier ? fmt::format("the volume that an earlier run has published is spoilt: {}. {} keeps it", cause, flags)
              : fmt::format("the volume is withheld: {}. To publish it as it is, add {}", cause, flags),
      report);
}

/// One reconstruction, from opened files to a published output. Rank 0 alone creates, locks and publishes.
class Reconstruction {
 public:
  Reconstruction(const Job& job, const Diagnosis& diagnosis, const RunOptions& options, const WarningLog& log,
                 Cluster& cluster)
      : job_(job),
        diagnosis_(diagnosis),
        options_(options),
        log_(log),
        observer_(log.observer()),
        cluster_(cluster),
        partial_(job.config.output.path),
        folder_(partial_.work_folder(), job.guard),
        context_{.observer = observer_, .folder = &folder_, .cluster = cluster, .plan = &plan_},
        method_(make_reconstructor(job.request.grid, job.request.settings)),
        scan_(*job.source, job.request.scan, job.request.corrections, observer_),
        outline_(method_->set_up(scan_, context_)),
        sink_(job.config.output, outline_.grid, partial_, job.guard),
        resolved_(resolved_config(job, scan_, outline_)) {}

  /// `request` is the fingerprint of the config as it was given.
  Json run(const std::string& request, const Stopwatch& watch) {
    const Target& target = outline_.target;
    const Assignment assignment{.processes = cluster_.size(),
                                .rank = cluster_.rank(),
                                .local_processes = cluster_.local_size(),
                                .gpu_processes = count_gpu_sharers(target, cluster_)};
    plan_ = job_.traced([&] { return method_->plan(sink_, assignment, cluster_); });
    if (sink_.stages() && cluster_.size() == 1 && !can_resume() && !will_be_withheld())
      plan_ = stage_nearest(sink_, *method_, plan_);
    if (options_.dry_run) return outlook();
    const std::string settings = fingerprint(job_, resolved_);
    const std::string identity = fmt::format("{}processor: {}\n", settings,
                                             target.device == Device::cuda ? target.name : cpu::instruction_set());
    const std::vector<std::string> identities = cluster_.exchange(identity);
    if (identities[0] != identity)
      throw InputError("the processes differ in " + first_difference(identities[0], identity));
    if (leads()) open_partial(settings, identity);
    try {
      cluster_.exchange("");
      if (partial_.job() != identity)
        throw MachineError(partial_.folder().string() + " is not on a file system that all processes share");
      const bool is_whole = cluster_.exchange(leads() && holds_withheld_volume() ? "whole" : "")[0] == "whole";
      RunFigures figures{.processes = cluster_.size()};
      Json report = is_whole ? Json::parse(io::read_file(withheld_report())) : compute(assignment, watch, figures);
      if (!leads()) return report;
      hold_back_if_spoilt(report);

      std::vector<fs::path> results = sink_.finish(plan_.bytes.host, observer_);
      report["clipped_voxels"] = sink_.clipped();
      warn_of_losses(figures.tally);
      publish(std::move(results), {.fingerprints = {request, settings}, .warnings = log_.warnings(), .report = report});
      figures.seconds = watch.seconds();
      return with_figures(std::move(report), figures);
    } catch (const InputError&) {
      partial_.abandon();
      throw;
    }
  }

 private:
  bool leads() const { return cluster_.rank() == 0; }

  /// The Partial holds work that a run of this job can go on from.
  bool can_resume() const {
    return outline_.solver_grid ? !folder_.saved_numbers().empty() || holds_withheld_volume()
                                : !partial_.done().empty();
  }

  /// What is known before the run.
  Json outlook() const {
    Json report = describe(job_, scan_, outline_, plan_, sink_.disk_bytes());
    report["cures"] = json_of(diagnosis_.cures);
    if (!diagnosis_.advice.empty()) report["advice"] = diagnosis_.advice;
    if (diagnosis_.inspection) report["findings"] = json_of(diagnosis_.inspection->findings);
    return report;
  }

  /// Writes what is left of the volume into the Partial, and returns the report.
  Json compute(const Assignment& assignment, const Stopwatch& watch, RunFigures& figures) {
    job_.traced([&] { take_up(assignment); });
    Json report = outlook();
    figures.setup_seconds = watch.seconds();
    const Solution solution = job_.traced([&] {
      return (diagnosis_.inspection ? tomonest::reconstruct(scan_, *method_, sink_, context_)
                                    : reconstruct_inspected(scan_, *method_, sink_, context_));
    });
    for (const Range slices : plan_.assignment.slices.value_or(std::vector{outline_.grid.box().z}))
      figures.slices += slices.size();
    figures.passes = std::ssize(solution.history) - solution.resumed_passes;
    figures.pass_seconds = solution.pass_seconds;
    figures.tally = sum_over_processes(solution.tally);
    report.update(json_of(solution, job_.request.settings));
    if (!diagnosis_.inspection) report["findings"] = json_of(solution.findings);
    return report;
  }

  bool will_be_withheld() const {
    if (!diagnosis_.inspection) return false;
    const Findings& findings = diagnosis_.inspection->findings;
    return !(options_.strict ? findings : withholding(findings, job_.config.inspection)).empty();
  }

  /// FBP finds its finished slabs by itself. A solver would begin again, so its report is kept beside its volume.
  fs::path withheld_report() const { return partial_.work_folder() / "withheld.json"; }
  bool holds_withheld_volume() const {
    return fs::exists(withheld_report()) && partial_.remaining(outline_.grid.box().z).empty();
  }

  void hold_back_if_spoilt(const Json& report) const {
    try {
      require_publishable(report, job_.config.inspection, options_.strict, false);
    } catch (const Withheld&) {
      job_.guard.require_unchanged();
      if (outline_.solver_grid) io::save_file(withheld_report(), to_text(report));
      throw;
    }
  }

  /// Once the Partial is open: prepares for what is left to do.
  void take_up(Assignment assignment) {
    if (outline_.solver_grid) {
      const bool has_room = !leads() || make_room_for_solver(partial_, folder_, plan_, sink_.disk_bytes(), observer_);
      if (cluster_.exchange(has_room ? "room" : "")[0].empty()) folder_.keep_nothing();
      return;
    }
    assignment.slices = partial_.remaining(outline_.grid.box().z);
    cluster_.exchange("");  // all have seen what is left, before any commits a slab
    if (assignment.slices != std::vector{outline_.grid.box().z}) plan_ = method_->plan(sink_, assignment, cluster_);
  }

  /// The same job goes on from its finished work, with or without --resume.
  void open_partial(const std::string& settings, const std::string& identity) {
    partial_.lock();
    const std::string earlier = partial_.job();
    if (earlier == identity && can_resume()) {
      if (const Index lost = sink_.resume(); lost > 0) {
        observer_.warn(fmt::format("the files of {} finished slices have gone from {}, so those are done again", lost,
                                   partial_.folder().string()));
      }
      return;
    }
    if (!earlier.empty() && earlier != identity) {
      const std::string reason = fmt::format("{} cannot be resumed, because this has changed: {}",
                                             partial_.folder().string(), first_difference(earlier, identity));
      if (options_.resume && !options_.may_restart)
        throw InputError(reason + ". Run without --resume to start again, or a batch with --force");
      // The user has changed nothing, so the finished work is still wanted.
      if (earlier.starts_with(settings) && can_resume() && !options_.force)
        throw InputError(reason + ". Run it where it began, or pass --force to start again");
      if (!options_.resume) observer_.warn("starting again over an unfinished run: " + reason);
    }
    start(identity);
  }

  void start(const std::string& identity) {
    try {
      sink_.start();
      partial_.start(identity);
    } catch (...) {
      partial_.abandon();
      throw;
    }
  }

  Tally sum_over_processes(const Tally& own) {
    Tally all;
    for (const std::string& other : cluster_.exchange(nlohmann::json(own).dump()))
      all += nlohmann::json::parse(other).get<Tally>();
    return all;
  }

  void publish(std::vector<fs::path> results, const Record& record) {
    results.push_back(write_record(job_, resolved_, record, results));
    observer_.check_stop();
    io::require_free_volume(job_.config.output.path, job_.guard, options_.force);
    partial_.publish(results, io::files_of_output(job_.config.output.path));
  }

  void warn_of_losses(const Tally& tally) const {
    io::warn_of_clipping(sink_.clipped(), observer_);
    const StackShape shape = job_.source->shape();
    if (job_.request.corrections.least_counts == 0 &&
        100 * tally.repaired_pixels > shape.columns * shape.rows * shape.views) {
      observer_.warn(
          fmt::format("{} pixels, over 1% of all, had no usable value and were repaired; check darks and flats",
                      tally.repaired_pixels));
    }
  }

  const Job& job_;
  const Diagnosis& diagnosis_;
  const RunOptions& options_;
  const WarningLog& log_;
  const Observer& observer_;
  Cluster& cluster_;
  io::Partial partial_;
  LastingFolder folder_;
  Plan plan_;
  RunContext context_;
  std::unique_ptr<Reconstructor> method_;
  PreparedScan scan_;
  const Outline& outline_;
  io::FileSink sink_;
  io::Document resolved_;
};

/// The report of the run that made the output, if it had these settings and inputs. Rank 0 decides for all.
std::optional<Json> finished_before(const Job& job, const std::string& request, const Observer& observer,
                                    Cluster& cluster) {
  const std::optional<Record> record = cluster.rank() == 0 ? find_record(job, request) : std::nullopt;
  const std::string report = cluster.exchange(record ? to_text(record->report) : "")[0];
  if (report.empty()) return std::nullopt;
  if (record) {
    for (const std::string& warning : record->warnings) observer.warn(warning);
  }
  Json found = Json::parse(report);
  found["finished_before"] = true;
  return found;
}

}  // namespace

Json reconstruct(io::Config config, const RunOptions& options, const Observer& observer, Cluster& cluster) {
  const Stopwatch watch;
  if (config.output.path.empty()) {
    if (!options.dry_run)
      io::Field(config.document)["output"]["volume"].fail("this key is required, unless -o names the volume");
    config.output.path = config.document.folder() / "volume.mha";
  }
  io::writer_for(config.output.path);
  // The driver and cuFFT take long to start, and meanwhile the files can be opened and surveyed.
  std::future<void> warming;
  if (config.settings.device != Device::cpu && cluster.size() == 1) {
    warming = std::async(std::launch::async, warm_up_gpu, config.settings.gpus.empty() ? 0 : config.settings.gpus[0],
                         config.settings.launch.kernel != Kernel::flat);
  }
  const WarningLog log(observer);
  Job job(std::move(config), log.observer());
  const std::string request = fingerprint(job, io::resolved_document(job.config));
  const bool writes = !options.dry_run && cluster.rank() == 0;
  if (writes) io::Partial(job.config.output.path).complete_publishing();
  if (options.resume && !options.dry_run) {
    if (const std::optional<Json> report = finished_before(job, request, observer, cluster)) {
      require_publishable(*report, job.config.inspection, options.strict, true);
      return with_figures(*report, {.processes = cluster.size(), .seconds = watch.seconds()});
    }
  }
  if (writes) io::require_free_volume(job.config.output.path, job.guard, options.force);
  const Diagnosis diagnosis = cure(job, {}, log.observer(), cluster);
  const Corrections& corrections = job.request.corrections;
  if (corrections.needs_pattern() || corrections.air) job.keep_views(cluster.local_size());
  job.request.settings.launch.pool = count_from_environment("TOMONEST_LAUNCH_POOL");
  job.request.settings.launch.wave = count_from_environment("TOMONEST_LAUNCH_WAVE");
  if (options.when_open) options.when_open(job);
  return job.traced([&] { return Reconstruction(job, diagnosis, options, log, cluster); }).run(request, watch);
}

}  // namespace tomonest
