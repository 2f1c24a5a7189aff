#include "reconstruction/operators/planner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reconstruction/core/parallel.hpp"

namespace tomonest {
namespace {

/// A volume up to this size is written in a moment, so nothing is gained by writing one slab while summing the next.
constexpr Index kSmallVolume = 256 * kMiB;

/// Each depth that is tried makes about a sixth more slabs than the one before. Time varies slowly with depth.
constexpr Index kSlabGrowth = 6;
/// The search ends at this fraction of the best depth so far, once it has tried at least `kFewestSlabs`. Thinner slabs
/// only read more rows twice.
constexpr Index kThinnest = 3;
constexpr Index kFewestSlabs = 8;

/// One core's time to inflate a byte of noisy counts, and to keep it in memory that is new to the process.
constexpr double kDecodeSeconds = 4e-9;
constexpr double kKeepSeconds = 2e-9;

/// The slabs of one depth, with the least of everything else.
struct Cut {
  Plan plan;
  Pipeline::Rows rows;
};

class Planner {
 public:
  Planner(const Pipeline& pipeline, const Traffic& traffic, const Target& target, const Budgets& budgets,
          const Assignment& assignment)
      : pipeline_(pipeline),
        traffic_(traffic),
        target_(target),
        budgets_(budgets),
        assignment_(assignment),
        allowed_(budgets.allowed(target, assignment)) {}

  std::optional<Plan> best() const {
    std::optional<Plan> best;
    double best_seconds = 0;
    for (const Index depth : depths()) {
      const Cut slabs = cut(depth);
      for (const int buffers : {2, 1}) {
        std::optional<Plan> plan = fit(slabs.plan, buffers);
        if (!plan) continue;
        keep_views(*plan, slabs.rows);
        make_resident(*plan, slabs.rows);
        const double time = seconds(*plan, slabs.rows) + decode_seconds(*plan, slabs.rows);
        if (best && time >= best_seconds) continue;
        best = plan;
        best_seconds = time;
      }
      if (best && ends_search(*best, depth)) break;
    }
    return best;
  }

  [[noreturn]] void refuse() const {
    const Plan leanest = cut(depths().back()).plan;
    budgets_.refuse({.host = leanest.host_bytes, .gpu = leanest.gpu_bytes}, allowed_, target_);
  }

 private:
  Index all_workers() const { return Index{target_.workers()} * assignment_.processes; }
  Index slices() const { return traffic_.grid.size[2]; }
  Index views() const { return pipeline_.geometry().view_count(); }
  int most_threads() const { return static_cast<int>(ceil_div(thread_count(), target_.workers())); }

  /// The body's largest batch, evened out so that the last is not much smaller than the others.
  Index full_batch() const {
    const Projector::Limits limits = pipeline_.limits();
    return round_up(ceil_div(views(), ceil_div(views(), limits.most_views)), limits.view_step);
  }

  /// From the whole volume down to the thinnest slab that the sink takes, in whole z runs while that is possible.
  std::vector<Index> depths() const {
    if (assignment_.depth > 0) return {assignment_.depth};
    if (traffic_.sink.on_device() != nullptr) return {slices()};
    const Index least = traffic_.sink.piece().z;
    const Index run = std::lcm(pipeline_.limits().run, least);
    std::vector<Index> all{round_up(slices(), run)};
    Index slabs = 1;
    while (all.back() > run) {
      slabs += 1 + slabs / kSlabGrowth;
      const Index depth = round_up(ceil_div(slices(), slabs), run);
      if (depth < all.back()) all.push_back(depth);
    }
    while (all.back() > least) all.push_back(round_up(all.back() / 2, least));
    return all;
  }

  bool ends_search(const Plan& best, Index depth) const {
    // A budget that only just holds the volume leaves too little for the batch, so thinner slabs may be much faster.
    const bool unhindered = best.batch == full_batch() && best.readers == most_threads();
    if (unhindered && all_workers() == 1 && traffic_.grid.voxels() * kFloatBytes <= kSmallVolume) return true;
    return best.depth > kThinnest * depth && depth <= slices() / kFewestSlabs;
  }

  Cut cut(Index depth) const {
    Plan plan{.target = target_, .depth = std::min(depth, slices()), .batch = pipeline_.limits().view_step};
    for (const Range range : assignment_.slices.value_or(std::vector{traffic_.grid.box().z})) {
      const Tiling tiling({{0, 1}, {0, 1}, range}, {.z = depth});
      for (Index i = 0; i < tiling.count(); ++i) plan.slabs.push_back(tiling[i].z);
    }
    Pipeline::Rows rows = pipeline_.rows_for(plan.slabs);
    set_rows(plan, rows.most);
    const Index row_bytes = traffic_.source.shape().row_bytes();
    plan.bytes_to_read =
        std::llround(rows.mean[0] * rows.mean_views * static_cast<double>(plan.slabs.size())) * row_bytes;
    count_bytes(plan);
    return {.plan = std::move(plan), .rows = std::move(rows)};
  }

  static void set_rows(Plan& plan, const std::vector<Index>& rows) {
    plan.stage_rows.assign(rows.begin(), rows.end() - 1);
    plan.window_rows = rows.back();
  }

  void count_bytes(Plan& plan) const {
    const Memory worker = pipeline_.memory(plan);
    plan.host_bytes = budgets_.shared_bytes + worker.host * target_.workers();
    plan.gpu_bytes = assignment_.held_gpu_bytes + worker.gpu;
  }

  bool fits(const Plan& plan) const { return plan.host_bytes <= allowed_.host && plan.gpu_bytes <= allowed_.gpu; }

  /// What one worker would take of the host, beyond what it takes now, with another value of one member.
  template <class T>
  Index host_bytes_for(const Plan& plan, T Plan::*member, T value) const {
    Plan changed = plan;
    changed.*member = value;
    return pipeline_.memory(changed).host - pipeline_.memory(plan).host;
  }

  /// Spends the budgets. Up to half of the host's spare memory is kept for the batch. Readers and writers may each
  /// take half of the rest, and the batch then gets all that is left.
  std::optional<Plan> fit(Plan plan, int buffers) const {
    if (buffers > 1 && plan.slabs.size() < 2) return std::nullopt;
    plan.slab_buffers = buffers;
    count_bytes(plan);
    if (!fits(plan)) return std::nullopt;

    const Index spare = (allowed_.host - plan.host_bytes) / target_.workers();
    const Index for_threads = spare - std::min(spare / 2, host_bytes_for(plan, &Plan::batch, full_batch()));
    for (int Plan::*threads : {&Plan::readers, &Plan::writers}) {
      const Index each = std::max<Index>(host_bytes_for(plan, threads, 2), 1);
      plan.*threads = static_cast<int>(std::min<Index>(1 + for_threads / 2 / each, most_threads()));
    }
    plan.batch = full_batch();
    count_bytes(plan);
    while (!fits(plan)) {
      plan.batch -= pipeline_.limits().view_step;
      count_bytes(plan);
    }
    return plan;
  }

  /// The rows of a view that are decoded for one process, if it keeps none.
  double rows_decoded(const Plan& plan, const Pipeline::Rows& rows) const {
    const double each = std::min(rows.mean[0] + static_cast<double>(traffic_.source.coded_rows()),
                                 static_cast<double>(traffic_.source.shape().rows));
    const double slabs = static_cast<double>(ceil_div(std::ssize(plan.slabs), assignment_.processes));
    return each * slabs * rows.mean_views / static_cast<double>(views());
  }

  /// Spends the rest of the host's budget on views that would be decoded again and again.
  void keep_views(Plan& plan, const Pipeline::Rows& rows) const {
    if (traffic_.source.coded_rows() == 0 || std::ssize(plan.slabs) <= assignment_.processes) return;
    if (kDecodeSeconds * rows_decoded(plan, rows) <=
        (kDecodeSeconds + kKeepSeconds) * static_cast<double>(rows.read.size()))
      return;
    const Index view_bytes = rows.read.size() * traffic_.source.shape().row_bytes();
    plan.kept_rows = rows.read;
    plan.kept_views = std::min(views(), (allowed_.host - plan.host_bytes) / view_bytes);
    plan.host_bytes += plan.kept_views * view_bytes;
  }

  /// Spends the rest of a GPU's budget on the rows that neighbouring slabs share.
  void make_resident(Plan& plan, const Pipeline::Rows& rows) const {
    const ProjectionSource& source = traffic_.source;
    if (target_.device != Device::cuda || all_workers() > 1 || source.coded_rows() > 0 || source.on_device() != nullptr)
      return;
    const Index bytes_once = rows.views.size() * rows.read.size() * source.shape().row_bytes();
    if (plan.bytes_to_read <= bytes_once || plan.slabs.size() < 2) return;
    Plan resident = plan;
    resident.resident_rows = rows.read;
    resident.bytes_to_read = bytes_once;
    count_bytes(resident);
    if (fits(resident)) plan = std::move(resident);
  }

  /// The threads that decode also write, so this time adds to the rest.
  double decode_seconds(const Plan& plan, const Pipeline::Rows& rows) const {
    if (traffic_.source.coded_rows() == 0) return 0;
    const double kept = (kDecodeSeconds + kKeepSeconds) * static_cast<double>(plan.kept_views * plan.kept_rows.size());
    const double others = kDecodeSeconds * static_cast<double>(views() - plan.kept_views) * rows_decoded(plan, rows);
    return (kept + others) * static_cast<double>(traffic_.source.shape().row_bytes()) / plan.readers /
           target_.workers();
  }

  /// `typical` starts as the plan, and is made to describe its mean slab.
  double seconds(Plan typical, const Pipeline::Rows& rows) const {
    const Index slabs = std::max<Index>(std::ssize(typical.slabs), 1);
    // A last slab that is thinner than the others lowers the mean. Half a run is what a body rounds up on average.
    typical.depth = std::min(typical.depth, slices() / slabs + pipeline_.limits().run / 2);
    set_rows(typical, {rows.mean.begin(), rows.mean.end()});
    const Index slab_views = std::max<Index>(std::llround(rows.mean_views), 1);
    if (!typical.resident_rows.empty())
      typical.stage_rows[0] = typical.resident_rows.size() * rows.views.size() / (slabs * slab_views);
    const Index full_batches = slab_views / typical.batch;
    double sum = static_cast<double>(full_batches) * pipeline_.batch_seconds(typical);
    typical.batch = slab_views % typical.batch;
    if (typical.batch > 0) sum += pipeline_.batch_seconds(typical);

    const double write = pipeline_.write_seconds(typical);
    const auto rounds = static_cast<double>(ceil_div(slabs, all_workers()));
    if (typical.slab_buffers == 1) return rounds * (sum + write);
    return sum + (rounds - 1) * std::max(sum, write) + write;
  }

  const Pipeline& pipeline_;
  const Traffic& traffic_;
  const Target& target_;
  const Budgets& budgets_;
  const Assignment& assignment_;
  Memory allowed_;
};

}  // namespace

Plan plan_sweep(const Pipeline& pipeline, const Traffic& traffic, const Target& target, const Budgets& budgets,
                const Assignment& assignment) {
  const Planner planner(pipeline, traffic, target, budgets, assignment);
  std::optional<Plan> plan = planner.best();
  if (!plan) planner.refuse();
  return std::move(*plan);
}

std::optional<Plan> plan_sweep_if_it_fits(const Pipeline& pipeline, const Traffic& traffic, const Target& target,
                                          const Budgets& budgets, const Assignment& assignment) {
  return Planner(pipeline, traffic, target, budgets, assignment).best();
}

}  // namespace tomonest
