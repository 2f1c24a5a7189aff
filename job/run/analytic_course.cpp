#include <algorithm>
#include <optional>

#include "job/run/course.hpp"
#include "reconstruction/operators/fdk_sweep.hpp"

namespace tomonest {
namespace {

/// FDK, slab by slab. Processes take the slabs in turn.
class AnalyticCourse : public Course {
 public:
  explicit AnalyticCourse(const Workplace& place)
      : place_(place),
        setup_(set_up_fdk(place.job.request, place.source, place.observer)),
        target_(choose_target(setup_, place.observer, place.cluster.local_rank())) {}

  const FdkSetup& setup() const override { return setup_; }
  const Target& target() const override { return target_; }

  void plan(io::FileSink& sink, const Assignment& assignment) override {
    assignment_ = assignment;
    plan_ = plan_fdk(setup_, target_, place_.source, sink, assignment_);
    if (sink.stages() && place_.cluster.size() == 1 && !can_resume()) choose_nearest_staging(sink);
  }

  bool can_resume() const override { return !place_.partial.done().empty(); }

  void take_up(io::FileSink& sink) override {
    assignment_.slices = place_.partial.remaining(grid().box().z);
    if (assignment_.slices != std::vector{grid().box().z})
      plan_ = plan_fdk(setup_, target_, place_.source, sink, assignment_);
    // Processes may have different amounts of free memory, and must cut the same slabs.
    assignment_.depth = plan_.depth;
    for (const std::string& other : place_.cluster.exchange(std::to_string(plan_.depth)))
      assignment_.depth = std::min<Index>(assignment_.depth, std::stoll(other));
    if (assignment_.depth != plan_.depth) plan_ = plan_fdk(setup_, target_, place_.source, sink, assignment_);
  }

  Findings run(io::FileSink& sink, Json& /*report*/, RunFigures& figures) override {
    const Cluster& cluster = place_.cluster;
    Plan own = plan_;
    own.slabs.clear();
    for (std::size_t i = cluster.rank(); i < plan_.slabs.size(); i += cluster.size())
      own.slabs.push_back(plan_.slabs[i]);
    for (const Range slab : plan_.slabs) figures.slices += slab.size();
    const InspectedRun done =
        cluster.rank() == 0 ? run_and_inspect(place_.job.request, setup_, own, place_.source, sink, place_.observer)
                            : InspectedRun{.tally = run_fdk(setup_, own, place_.source, sink, place_.observer)};
    figures.tally = done.tally;
    return done.findings;
  }

  Json describe(const io::FileSink& sink) const override {
    return tomonest::describe(place_.job, setup_, plan_, sink.disk_bytes());
  }
  Index host_bytes() const override { return plan_.bytes.host; }

 private:
  const Grid& grid() const { return setup_.geometry.grid; }

  /// For an output that needs the volume's range: keeps the floats in one slab, or else in host memory, if a budget has
  /// room for them beside a fair batch. The plan so far keeps them on the disk.
  void choose_nearest_staging(io::FileSink& sink) {
    constexpr Index kFairBatch = 32;
    for (const io::Staging staging : {io::Staging::slab, io::Staging::memory}) {
      if (staging == io::Staging::slab && (target_.workers() > 1 || !sink.can_stage_in_slab())) continue;
      sink.stage_in(staging);
      const Assignment all{.depth = staging == io::Staging::slab ? grid().size[2] : 0};
      const std::optional<Plan> plan = plan_if_it_fits(setup_, target_, place_.source, sink, all);
      if (plan && plan->batch >= std::min(plan_.batch, kFairBatch)) {
        plan_ = *plan;
        return;
      }
    }
    sink.stage_in(io::Staging::disk);
  }

  Workplace place_;
  FdkSetup setup_;
  Target target_;
  Assignment assignment_;
  Plan plan_;
};

}  // namespace

std::unique_ptr<Course> analytic_course(const Workplace& place) { return std::make_unique<AnalyticCourse>(place); }

}  // namespace tomonest
