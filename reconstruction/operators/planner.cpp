#include "reconstruction/operators/planner.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/operators/placement.hpp"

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
/// A device's share of a Store is cut into at least this many slabs, so that another fetches little more of it than its
/// rays meet, and so that a slab which is summed beside it takes little room.
constexpr Index kSlabsOfAShare = 4;
/// Stores stay on the device even if that cuts the batch to one part in this many.
constexpr Index kBatchPartsForStores = 4;
/// A projection in several bands visits each slab more than once.
constexpr double kNarrowBandCost = 1.5;

/// The slabs of one depth, with the least of everything else.
struct Cut {
  Plan plan;
  Pipeline::Rows rows;
};

class Planner {
 public:
  Planner(const Pipeline& pipeline, const Workload& workload, const Target& target, const Budgets& budgets,
          const Assignment& assignment)
      : pipeline_(pipeline),
        limits_(pipeline.projector().limits()),
        grid_(pipeline.geometry().grid),
        source_(pipeline.loader().source()),
        workload_(workload),
        target_(target),
        budgets_(budgets),
        assignment_(assignment),
        shares_(shares_for(pipeline.geometry(), limits_, target.workers(), assignment, workload.row_margin)),
        budget_(budgets.allowed(target, assignment)),
        allowed_(budget_) {}

  /// The Stores come first: all on the device if there is room. Otherwise the sweep takes the least of the device's
  /// memory with which it runs at full speed, and no more than half if it can.
  std::optional<Plan> best() {
    staged_ = workload_.brings_stores;
    if (workload_.stores.empty()) return fastest();
    Index& own = target_.device == Device::cuda ? allowed_.gpu : allowed_.host;
    const Index all = own;
    const Index beside_stores = all - bytes_to_keep(workload_.stores, shares_);
    if (all_workers() == 1 && !workload_.updates_slabs) {
      own = beside_stores;
      const std::optional<Plan> plan = fastest();
      if (plan && kBatchPartsForStores * plan->batch >= full_batch()) return with_stores(*plan);
    }
    staged_ = true;
    cuts_.clear();
    for (const Index parts : {16, 12, 8, 6, 4, 3, 2, 1}) {
      own = std::max(all / parts, beside_stores);
      const std::optional<Plan> plan = fastest();
      if (plan && (parts <= 2 || projects_freely(*plan))) return with_stores(*plan);
    }
    return std::nullopt;
  }

  /// After `best` has found none.
  [[noreturn]] void refuse() const { budgets_.refuse(cut(depths().back()).plan.bytes, budget_, target_); }

 private:
  std::optional<Plan> fastest() const {
    std::optional<Plan> best;
    double best_seconds = 0;
    for (const Index depth : depths()) {
      const Cut& slabs = cut(depth);
      for (const int buffers : {2, 1}) {
        std::optional<Plan> plan = fit(slabs.plan, buffers);
        if (!plan) continue;
        keep_views(*plan, slabs.rows);
        make_resident(*plan, slabs.rows);
        widen_bands(*plan);
        const double time = (has_whole_bands(*plan) ? 1 : kNarrowBandCost) * seconds(*plan, slabs.rows) +
                            decode_seconds(*plan, slabs.rows);
        if (best && time >= best_seconds) continue;
        best = plan;
        best_seconds = time;
      }
      if (best && ends_search(*best, depth)) break;
    }
    return best;
  }

  Plan with_stores(Plan plan) const {
    place_stores(workload_.stores, budget_, plan);
    return plan;
  }

  Index all_workers() const { return Index{target_.workers()} * assignment_.processes; }
  Index slices() const { return grid_.size[2]; }
  Index views() const { return pipeline_.geometry().view_count(); }
  bool is_coded() const { return source_ != nullptr && source_->coded_rows() > 0; }
  int most_threads() const { return static_cast<int>(ceil_div(thread_count(), target_.workers())); }

  /// The projector's largest batch, evened out so that the last is not much smaller than the others.
  Index full_batch() const {
    const Index most = workload_.views > 0 ? workload_.views : views();
    return round_up(ceil_div(most, ceil_div(most, limits_.most_views)), limits_.view_step);
  }

  /// From the deepest slab down to the thinnest that the writer takes, in whole z runs while that is possible.
  std::vector<Index> depths() const {
    if (assignment_.depth > 0) return {assignment_.depth};
    const SlabWriter::Limits writer = pipeline_.writer().limits();
    if (writer.in_place) return {slices()};
    const Index run = std::lcm(limits_.run, writer.slice_step);
    Index most = round_up(slices(), run);
    // A small slab would leave much of a GPU idle.
    const bool is_small = target_.device == Device::cuda && grid_.voxels() * kFloatBytes <= kSmallVolume;
    if (limits_.projects && (all_workers() > 1 || (workload_.updates_slabs && !is_small)))
      most = round_up(ceil_div(slices(), kSlabsOfAShare * all_workers()), run);
    if (std::min(most, slices()) > limits_.most_slices)
      most = limits_.most_slices < run ? limits_.most_slices : limits_.most_slices / run * run;

    std::vector<Index> all{most};
    Index slabs = 1;
    while (all.back() > run) {
      slabs += 1 + slabs / kSlabGrowth;
      const Index depth = round_up(ceil_div(slices(), slabs), run);
      if (depth < all.back()) all.push_back(depth);
    }
    const Index step = std::lcm(limits_.slice_step, writer.slice_step);
    while (all.back() > step) all.push_back(round_up(all.back() / 2, step));
    return all;
  }

  /// The ranges that no slab may cross.
  std::vector<Range> parts() const {
    if (!limits_.projects) return assignment_.slices.value_or(std::vector{grid_.box().z});
    std::vector<Range> all(shares_.devices);
    for (Index place = 0; place < shares_.devices; ++place)
      all[place] = shares_.of(grid_.box(), StoreKind::volume, place).z;
    return all;
  }

  /// Of a device's share of the views.
  Index whole_band_rows() const { return round_up(ceil_div(pipeline_.geometry().rows, all_workers()), 2); }
  bool has_whole_bands(const Plan& plan) const {
    return !limits_.projects || std::max(plan.rows.back(), plan.band_rows) >= whole_band_rows();
  }

  /// More memory would not make it much faster.
  bool projects_freely(const Plan& plan) const {
    const bool overlaps = plan.slabs.size() < 2 || plan.slab_buffers == pipeline_.writer().limits().most_buffers;
    return plan.batch == full_batch() && has_whole_bands(plan) && (overlaps || !staged_);
  }

  bool ends_search(const Plan& best, Index depth) const {
    if (limits_.projects) return projects_freely(best);
    // A budget that only just holds the volume leaves too little for the batch, so thinner slabs may be much faster.
    const bool unhindered = best.batch == full_batch() && best.readers == most_threads();
    if (unhindered && all_workers() == 1 && grid_.voxels() * kFloatBytes <= kSmallVolume) return true;
    return best.depth > kThinnest * depth && depth <= slices() / kFewestSlabs;
  }

  const Cut& cut(Index depth) const {
    if (const auto found = cuts_.find(depth); found != cuts_.end()) return found->second;
    Plan plan{.target = target_,
              .assignment = assignment_,
              .depth = std::min(depth, slices()),
              .batch = limits_.view_step,
              .shares = shares_,
              .staged = staged_,
              .updates_slabs = workload_.updates_slabs};
    for (const Range part : parts()) {
      for (const Range slab : slabs_of(part, depth)) plan.slabs.push_back(slab);
    }
    Pipeline::Rows rows = pipeline_.rows_for(plan.slabs);
    plan.rows = rows.most;
    const double rows_read = rows.mean[0] * rows.mean_views * static_cast<double>(plan.slabs.size());
    if (source_ != nullptr && !plan.slabs.empty())
      plan.bytes_to_read = std::llround(rows_read) * source_->shape().row_bytes();
    count_bytes(plan);
    return cuts_[depth] = {.plan = std::move(plan), .rows = std::move(rows)};
  }

  void count_bytes(Plan& plan) const {
    const Memory worker = pipeline_.memory(plan);
    plan.bytes = {.host = budgets_.shared_bytes + worker.host * target_.workers(),
                  .gpu = assignment_.held_gpu_bytes + worker.gpu};
  }

  bool fits(const Plan& plan) const { return plan.bytes.within(allowed_); }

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
    if (buffers > 1 && (plan.slabs.size() < 2 || buffers > pipeline_.writer().limits().most_buffers))
      return std::nullopt;
    plan.slab_buffers = buffers;
    count_bytes(plan);
    if (!fits(plan)) return std::nullopt;

    const Index spare = (allowed_.host - plan.bytes.host) / target_.workers();
    const Index for_threads = spare - std::min(spare / 2, host_bytes_for(plan, &Plan::batch, full_batch()));
    for (int Plan::*threads : {&Plan::readers, &Plan::writers}) {
      const Index each = std::max<Index>(host_bytes_for(plan, threads, 2), 1);
      plan.*threads = static_cast<int>(std::min<Index>(1 + for_threads / 2 / each, most_threads()));
    }
    // The most steps of views that fit, by bisection.
    Range steps{1, full_batch() / limits_.view_step + 1};
    for (Index tried = steps.end - 1; steps.size() > 1; tried = (steps.begin + steps.end) / 2) {
      plan.batch = tried * limits_.view_step;
      count_bytes(plan);
      (fits(plan) ? steps.begin : steps.end) = tried;
    }
    plan.batch = steps.begin * limits_.view_step;
    count_bytes(plan);
    return plan;
  }

  /// A projection is fastest if one band has all rows. Views that may lie anywhere need room to stage that band too.
  void widen_bands(Plan& plan) const {
    if (!limits_.projects) return;
    for (const bool stages : {true, false}) {
      if (stages && !workload_.brings_stores) continue;
      Plan wide = plan;
      wide.band_rows = whole_band_rows();
      if (stages) wide.rows.back() = std::max(wide.rows.back(), wide.band_rows);
      count_bytes(wide);
      if (!fits(wide)) continue;
      plan = std::move(wide);
      return;
    }
  }

  /// The rows of a view that are decoded for one process, if it keeps none.
  double rows_decoded(const Plan& plan, const Pipeline::Rows& rows) const {
    const double each =
        std::min(rows.mean[0] + static_cast<double>(source_->coded_rows()), static_cast<double>(source_->shape().rows));
    const double slabs = static_cast<double>(ceil_div(std::ssize(plan.slabs), assignment_.processes));
    return each * slabs * rows.mean_views / static_cast<double>(views());
  }

  /// Spends the rest of the host's budget on views that would be decoded again and again.
  void keep_views(Plan& plan, const Pipeline::Rows& rows) const {
    if (!is_coded() || std::ssize(plan.slabs) <= assignment_.processes) return;
    if (kDecodeSeconds * rows_decoded(plan, rows) <=
        (kDecodeSeconds + kKeepSeconds) * static_cast<double>(rows.read.size()))
      return;
    const Index view_bytes = rows.read.size() * source_->shape().row_bytes();
    plan.kept_rows = rows.read;
    plan.kept_views = std::min(views(), (allowed_.host - plan.bytes.host) / view_bytes);
    plan.bytes.host += plan.kept_views * view_bytes;
  }

  /// Spends the rest of a GPU's budget on the rows that neighbouring slabs share.
  void make_resident(Plan& plan, const Pipeline::Rows& rows) const {
    if (target_.device != Device::cuda || all_workers() > 1 || source_ == nullptr || is_coded() ||
        source_->on_device() != nullptr)
      return;
    const Index bytes_once = rows.views.size() * rows.read.size() * source_->shape().row_bytes();
    if (plan.bytes_to_read <= bytes_once || plan.slabs.size() < 2) return;
    Plan resident = plan;
    resident.resident_rows = rows.read;
    resident.bytes_to_read = bytes_once;
    count_bytes(resident);
    if (fits(resident)) plan = std::move(resident);
  }

  /// The threads that decode also write, so this time adds to the rest.
  double decode_seconds(const Plan& plan, const Pipeline::Rows& rows) const {
    if (!is_coded()) return 0;
    const double kept = (kDecodeSeconds + kKeepSeconds) * static_cast<double>(plan.kept_views * plan.kept_rows.size());
    const double others = kDecodeSeconds * static_cast<double>(views() - plan.kept_views) * rows_decoded(plan, rows);
    return (kept + others) * static_cast<double>(source_->shape().row_bytes()) / plan.readers / target_.workers();
  }

  /// `typical` starts as the plan, and is made to describe its mean slab.
  double seconds(Plan typical, const Pipeline::Rows& rows) const {
    const Index slabs = std::max<Index>(std::ssize(typical.slabs), 1);
    // A last slab that is thinner than the others lowers the mean. Half a run is what a projector rounds up on average.
    typical.depth = std::min(typical.depth, slices() / slabs + limits_.run / 2);
    typical.rows.assign(rows.mean.begin(), rows.mean.end());
    const Index slab_views = std::max<Index>(std::llround(rows.mean_views), 1);
    if (!typical.resident_rows.empty())
      typical.rows[0] = typical.resident_rows.size() * rows.views.size() / (slabs * slab_views);
    const Index full_batches = slab_views / typical.batch;
    double sum = static_cast<double>(full_batches) * pipeline_.batch_seconds(typical);
    typical.batch = slab_views % typical.batch;
    if (typical.batch > 0) sum += pipeline_.batch_seconds(typical);

    const double write = pipeline_.writer().seconds(typical.capacity());
    const auto rounds = static_cast<double>(ceil_div(slabs, all_workers()));
    if (typical.slab_buffers == 1) return rounds * (sum + write);
    return sum + (rounds - 1) * std::max(sum, write) + write;
  }

  const Pipeline& pipeline_;
  Projector::Limits limits_;
  const Grid& grid_;
  /// Null if the views come from a Store.
  const ProjectionSource* source_;
  const Workload& workload_;
  const Target& target_;
  const Budgets& budgets_;
  const Assignment& assignment_;
  Shares shares_;
  Memory budget_;
  /// For the search that is under way: what the sweep may take of the budget, and as in Plan.
  Memory allowed_;
  bool staged_ = false;
  /// Those that have been tried, by depth.
  mutable std::map<Index, Cut> cuts_;
};

}  // namespace

Plan plan_sweep(const Pipeline& pipeline, const Workload& workload, const Target& target, const Budgets& budgets,
                const Assignment& assignment) {
  Planner planner(pipeline, workload, target, budgets, assignment);
  std::optional<Plan> plan = planner.best();
  if (!plan) planner.refuse();
  return std::move(*plan);
}

std::optional<Plan> plan_if_it_fits(const Pipeline& pipeline, const Workload& workload, const Target& target,
                                    const Budgets& budgets, const Assignment& assignment) {
  return Planner(pipeline, workload, target, budgets, assignment).best();
}

}  // namespace tomonest
