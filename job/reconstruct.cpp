#include "job/reconstruct.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <optional>

#include "io/config/field.hpp"
#include "io/formats/formats.hpp"
#include "io/text/text_file.hpp"
#include "io/volume/file_sink.hpp"
#include "io/volume/replace.hpp"
#include "job/resolved.hpp"
#include "reconstruction/cuda/gpu.hpp"
#include "reconstruction/pipeline/fdk_sweep.hpp"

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

Json describe(const Job& job, const FdkSetup& setup, const Plan& plan, const io::FileSink& sink) {
  const StackShape shape = job.source->shape();
  const Grid& grid = setup.geometry.grid;
  const Target& target = plan.target;
  const bool gpu = target.device == Device::cuda;
  Json report{{"output", job.config.output.path.string()},
              {"device", name_of(target.device)},
              {"device_name", target.name},
              {"kernel", gpu ? name_of(setup.settings.launch.kernel) : "cpu"},
              {"writes", name_of(gpu ? setup.settings.launch.writes : Writes::partitioned)},
              {"sampling", name_of(target.sampling)},
              {"sampling_note", target.sampling_note},
              {"filter", name_of(setup.settings.filter)},
              {"beam", name_of(job.request.scan.beam)},
              {"views", shape.views},
              {"detector", {shape.columns, shape.rows}},
              {"arc_deg", setup.filter.redundancy.arc_deg},
              {"redundancy", name_of(setup.filter.redundancy.kind)},
              {"truncation", setup.filter.tails[0].empty() && setup.filter.tails[1].empty() ? "none" : "extend"},
              {"field_radius_mm", setup.filter.redundancy.field_radius_mm},
              {"size", grid.size},
              {"voxel_mm", json_of(grid.voxel_mm)},
              {"origin_mm", json_of(grid.origin())},
              {"slabs", plan.slabs.size()},
              {"batch", plan.batch},
              {"host_bytes", plan.host_bytes},
              {"gpu_bytes", plan.gpu_bytes},
              {"bytes_to_read", plan.bytes_to_read},
              {"disk_bytes", sink.disk_bytes()},
              {"bad_pixels", setup.calibration.bad_pixels}};
  if (const auto& circular = job.circular) {
    report["axis_column"] = circular->axis_column_in(shape.columns);
    report["roll_deg"] = circular->roll_deg;
  }
  if (const auto level = setup.calibration.white_level) report["white_level"] = *level;
  return report;
}

std::string first_difference(const std::string& before, const std::string& now) {
  const std::vector<std::string_view> old_lines = io::split(before, '\n');
  const std::vector<std::string_view> new_lines = io::split(now, '\n');
  const auto [old_line, new_line] =
      std::mismatch(old_lines.begin(), old_lines.end(), new_lines.begin(), new_lines.end());
  const bool removed =
      old_line != old_lines.end() && (new_line == new_lines.end() || old_lines.size() > new_lines.size());
  const std::string_view line = removed ? *old_line : new_line != new_lines.end() ? *new_line : "";
  return std::string(line.substr(0, line.rfind(": ", line.starts_with("input") ? line.size() : line.find(": "))));
}

/// One reconstruction, from opened files to a published output. Rank 0 alone creates, locks and publishes.
class Reconstruction {
 public:
  Reconstruction(const Job& job, const RunOptions& options, const Observer& observer, Cluster& cluster)
      : job_(job),
        options_(options),
        observer_(observer),
        cluster_(cluster),
        setup_(job.traced([&] { return set_up_fdk(job.request, *job.source, observer); })),
        target_(job.traced([&] { return choose_target(setup_, observer, cluster.local_rank()); })),
        partial_(job.config.output.path),
        sink_(job.config.output, grid(), partial_, job.guard),
        resolved_(resolved_config(job, setup_, target_)) {}

  Json run(const Stopwatch& watch) {
    Plan plan = make(std::nullopt, 0);
    if (options_.dry_run) return describe(job_, setup_, plan, sink_);
    const std::string identity = fingerprint(job_, resolved_, target_);
    const std::vector<std::string> identities = cluster_.exchange(identity);
    if (identities[0] != identity)
      throw InputError("the processes differ in " + first_difference(identities[0], identity));
    if (leads()) open_partial(identity);
    try {
      cluster_.exchange("");
      if (partial_.job() != identity)
        throw MachineError(partial_.folder().string() + " is not on a file system that all processes share");
      const std::vector<Range> remaining = partial_.remaining(grid().box().z);
      if (remaining != std::vector{grid().box().z}) plan = make(remaining, 0);
      plan = agree_on(std::move(plan), remaining);
      Json report = describe(job_, setup_, plan, sink_);
      const double setup_seconds = watch.seconds();
      const Tally tally = run_share(plan);
      if (!leads()) return report;
      const Index clipped = publish(plan);
      add_figures(report, tally, plan, setup_seconds, watch.seconds());
      report["clipped_voxels"] = clipped;
      return report;
    } catch (const InputError&) {
      partial_.discard();
      throw;
    }
  }

 private:
  const Grid& grid() const { return setup_.geometry.grid; }
  bool leads() const { return cluster_.rank() == 0; }

  Plan make(std::optional<std::vector<Range>> slices, Index depth) {
    return job_.traced([&] {
      return plan_fdk(setup_, target_, *job_.source, sink_,
                      {.slices = std::move(slices),
                       .processes = cluster_.size(),
                       .local_processes = cluster_.local_size(),
                       .depth = depth});
    });
  }

  /// Processes may have different amounts of free memory, and must cut the same slabs.
  Plan agree_on(Plan plan, const std::vector<Range>& remaining) {
    Index depth = plan.depth;
    for (const std::string& other : cluster_.exchange(std::to_string(plan.depth)))
      depth = std::min<Index>(depth, std::stoll(other));
    return depth == plan.depth ? std::move(plan) : make(remaining, depth);
  }

  void open_partial(const std::string& identity) {
    partial_.lock();
    const std::string earlier = partial_.job();
    if (options_.resume && !earlier.empty()) {
      if (earlier != identity) {
        throw InputError(
            fmt::format("{} cannot be resumed, because this has changed: {}. Run without --resume to start again",
                        partial_.folder().string(), first_difference(earlier, identity)));
      }
      Index left = 0;
      for (const Range range : partial_.remaining(grid().box().z)) left += range.size();
      return sink_.require_space(static_cast<double>(left) / static_cast<double>(grid().size[2]));
    }
    if (!earlier.empty()) observer_.warn("starting again over an unfinished run; --resume would have continued it");
    try {
      partial_.clear();
      sink_.require_space(1);
      sink_.create();
      partial_.start(identity);
    } catch (...) {
      partial_.discard();
      throw;
    }
  }

  /// The sum over all processes.
  Tally run_share(Plan plan) {
    std::vector<Range> mine;
    for (std::size_t i = cluster_.rank(); i < plan.slabs.size(); i += cluster_.size()) mine.push_back(plan.slabs[i]);
    plan.slabs = mine;
    Tally total;
    const nlohmann::json own = job_.traced([&] { return run_fdk(setup_, plan, *job_.source, sink_, observer_); });
    for (const std::string& other : cluster_.exchange(own.dump())) total += nlohmann::json::parse(other).get<Tally>();
    return total;
  }

  /// Returns the voxels that were clipped.
  Index publish(const Plan& plan) {
    if (!partial_.remaining(grid().box().z).empty())
      throw MachineError(partial_.folder().string() + " lost some slices; try --resume");
    sink_.finish(plan.host_bytes);
    observer_.check_stop();
    io::write_file(partial_.result_folder() / resolved_config_path(job_).filename(),
                   resolved_.root().to_yaml({"Resolved by tomonest " TOMONEST_VERSION "."}));
    const Index clipped = partial_.clipped();
    if (clipped > 0) observer_.warn(fmt::format("{} voxels lie outside output.range and were clipped", clipped));
    io::require_free_volume(job_.config.output.path, job_.guard, options_.force);
    partial_.publish(sink_.owner());
    return clipped;
  }

  void add_figures(Json& report, const Tally& tally, const Plan& plan, double setup_seconds, double seconds) const {
    Index slices = 0;
    for (const Range slab : plan.slabs) slices += slab.size();
    const double giga_updates =
        static_cast<double>(slices * grid().slice_voxels()) * static_cast<double>(setup_.geometry.view_count()) / 1e9;
    report.update({{"resumed_slices", grid().size[2] - slices},
                   {"processes", cluster_.size()},
                   {"child_grids", tally.child_grids},
                   {"repaired_pixels", tally.repaired_pixels},
                   {"seconds", seconds},
                   {"gups", giga_updates / seconds},
                   {"backprojection_gups", slices > 0 ? giga_updates / tally.backproject_seconds : 0},
                   {"stage_seconds",
                    {{"setup", setup_seconds},
                     {"read", tally.read_seconds},
                     {"filter", tally.filter_seconds},
                     {"backproject", tally.backproject_seconds},
                     {"write", tally.write_seconds}}}});
    const StackShape shape = job_.source->shape();
    if (100 * tally.repaired_pixels > shape.columns * shape.rows * shape.views) {
      observer_.warn(
          fmt::format("{} pixels, over 1% of all, had no usable value and were repaired; check darks and flats",
                      tally.repaired_pixels));
    }
  }

  const Job& job_;
  const RunOptions& options_;
  const Observer& observer_;
  Cluster& cluster_;
  FdkSetup setup_;
  Target target_;
  io::Partial partial_;
  io::FileSink sink_;
  io::Document resolved_;
};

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
    warming = std::async(std::launch::async, warm_up_gpu, config.settings.gpus.empty() ? 0 : config.settings.gpus[0]);
  }
  Job job(std::move(config), observer);
  if (!options.dry_run && cluster.rank() == 0)
    io::require_free_volume(job.config.output.path, job.guard, options.force);
  job.request.settings.launch.pool = count_from_environment("TOMONEST_LAUNCH_POOL");
  job.request.settings.launch.wave = count_from_environment("TOMONEST_LAUNCH_WAVE");
  job.resolve_alignment(observer);
  return Reconstruction(job, options, observer, cluster).run(watch);
}

}  // namespace tomonest
