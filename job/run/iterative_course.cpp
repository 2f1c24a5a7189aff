#include <fmt/format.h>

#include <algorithm>

#include "job/run/course.hpp"
#include "job/work_folders.hpp"
#include "reconstruction/methods/iterative/run.hpp"

namespace tomonest {
namespace {

Json json_of(const std::vector<Iteration>& history) {
  Json list = Json::array();
  for (const Iteration& done : history) {
    list.push_back({{"pass", done.pass},
                    {"residual", done.residual},
                    {"cost", done.cost},
                    {"change", done.change},
                    {"subsets", done.subsets}});
  }
  return list;
}

/// A solver, pass by pass. Processes share each pass, through files in the Partial.
class IterativeCourse : public Course {
 public:
  explicit IterativeCourse(const Workplace& place)
      : place_(place),
        setup_(set_up_iterative(place.job.request, place.source, place.observer)),
        target_(choose_target(setup_, place.observer, place.cluster.local_rank())),
        folder_(place.partial.work_folder(), place.job.guard, place.cluster.local_size() < place.cluster.size()) {}

  const FdkSetup& setup() const override { return setup_.analytic; }
  const Target& target() const override { return target_; }

  void plan(io::FileSink& sink, const Assignment& assignment) override {
    assignment_ = assignment;
    plan_ = plan_iterative(setup_, target_, place_.source, sink, assignment);
    const std::vector<std::string> devices = place_.cluster.exchange(std::to_string(target_.workers()));
    if (std::count(devices.begin(), devices.end(), devices[0]) != std::ssize(devices))
      throw InputError("reconstruction.device", "a solver's processes must each have the same number of GPUs");
  }

  bool can_resume() const override { return !folder_.saved_numbers().empty(); }

  void take_up(io::FileSink& sink) override {
    const bool has_room = place_.cluster.rank() != 0 || prepare_folder(sink);
    if (place_.cluster.exchange(has_room ? "room" : "")[0].empty()) folder_.keep_nothing();
  }

  Findings run(io::FileSink& sink, Json& report, RunFigures& figures) override {
    const Solution solution = run_iterative(
        place_.job.request, setup_, plan_, place_.source, sink,
        {.cluster = place_.cluster, .assignment = assignment_, .folder = &folder_, .observer = place_.observer});
    figures.tally = solution.tally;
    figures.slices = setup().geometry.grid.size[2];
    figures.passes = std::ssize(solution.history) - solution.resumed_passes;
    figures.pass_seconds = solution.pass_seconds;
    report.update(
        {{"passes", solution.history.size()}, {"settled", solution.settled}, {"history", json_of(solution.history)}});
    if (const Penalty& penalty = solution.penalty; setup_.settings().method == Method::iterative)
      report.update({{"strength", setup_.settings().strength},
                     {"weight", penalty.beta},
                     {"edge", penalty.delta},
                     {"noise", penalty.sigma}});
    return solution.findings;
  }

  Json describe(const io::FileSink& sink) const override {
    Json report =
        tomonest::describe(place_.job, setup(), plan_, sink.disk_bytes() + plan_.file_bytes() + plan_.checkpoint_bytes);
    const Location farthest = std::ranges::max(plan_.stores, {}, &PlacedStore::location).location;
    const bool on_gpu = farthest == Location::device && target_.device == Device::cuda;
    report.update({{"solver_size", setup_.domain.grid.size},
                   {"state", farthest == Location::file ? "files"
                             : on_gpu                   ? "gpu"
                                                        : "host"}});
    return report;
  }
  Index host_bytes() const override { return plan_.bytes.host; }

 private:
  /// Returns whether the disk has room for checkpoints too.
  bool prepare_folder(const io::FileSink& sink) {
    // The whole volume is written anew, perhaps by other processes than before.
    for (const Range slices : place_.partial.done()) place_.partial.mark_undone(slices);
    folder_.remove_scratch();
    const std::optional<Index> free = place_.partial.free_bytes();
    if (!free) return true;
    const Index room = *free + place_.partial.disk_bytes();
    const Index needed = sink.disk_bytes() + plan_.file_bytes();
    if (room < needed) {
      throw MachineError(
          fmt::format("not enough disk space in {}: the volume and the solver's files need {}, and {} is free",
                      place_.partial.folder().string(), format_bytes(needed), format_bytes(room)));
    }
    if (room >= needed + plan_.checkpoint_bytes) return true;
    place_.observer.warn(
        fmt::format("the disk lacks {} for the solver's checkpoints, so --resume cannot continue this run",
                    format_bytes(needed + plan_.checkpoint_bytes - room)));
    return false;
  }

  Workplace place_;
  IterativeSetup setup_;
  Target target_;
  LastingFolder folder_;
  Assignment assignment_;
  Plan plan_;
};

}  // namespace

std::unique_ptr<Course> iterative_course(const Workplace& place) { return std::make_unique<IterativeCourse>(place); }

}  // namespace tomonest
