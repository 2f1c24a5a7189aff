#include "reconstruction/pipeline/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "reconstruction/cpu/sizes.hpp"
#include "reconstruction/cuda/sizes.hpp"
#include "reconstruction/parallel.hpp"

namespace tomonest {
namespace {

/// Rough costs in seconds, to rank plans: per voxel and view, per pixel read and filtered, per voxel and batch, per
/// voxel written, and per batch.
struct Costs {
  double update, pixel, revisit, write, batch;
};
constexpr Costs kGpuCosts{3.3e-13, 6e-11, 1.5e-12, 2e-10, 2e-4};
constexpr Costs kCpuCosts{1e-10, 2e-9, 5e-10, 5e-10, 1e-3};

/// Up to this size, a volume that fits is one slab.
constexpr Index kSmallVolume = 256 * kMiB;

class Planner {
 public:
  Planner(const Problem& problem, const Target& target, const ProjectionSource& source, VolumeSink& sink,
          const Assignment& assignment)
      : problem_(problem),
        target_(target),
        source_(source),
        piece_(sink.piece()),
        sink_scratch_(sink.scratch_bytes()),
        in_place_(sink.on_device() != nullptr),
        assignment_(assignment),
        slices_(assignment.slices.value_or(std::vector<Range>{problem.grid().box().z})),
        host_budget_(problem.settings.host_memory > 0 ? problem.settings.host_memory
                                                      : target.free_host_bytes / 2 / assignment.local_processes),
        gpu_budget_((problem.settings.gpu_memory > 0 ? problem.settings.gpu_memory
                                                     : target.free_gpu_bytes / 10 * 8 / assignment.local_processes) /
                    target.workers_per_gpu()) {}

  Plan best() const {
    std::optional<Plan> best;
    Plan leanest;
    for (const Index depth : depths()) {
      leanest = cut(depth);
      for (const int buffers : {2, 1}) {
        const std::optional<Plan> plan = fit(leanest, buffers);
        if (plan && (!best || seconds(*plan) < seconds(*best))) best = plan;
      }
      const bool small = problem_.grid().voxels() * kFloatBytes <= kSmallVolume && all_workers() == 1;
      if (best && (small || (best->depth > 3 * depth && depth <= problem_.grid().size[2] / 8))) break;
    }
    if (!best) refuse(leanest);
    return *best;
  }

 private:
  bool on_gpu() const { return target_.device == Device::cuda; }
  Index all_workers() const { return Index{target_.workers()} * assignment_.processes; }
  Index views() const { return problem_.projector.view_count(); }
  Index batch_step() const {
    return on_gpu() && problem_.settings.launch.kernel == Kernel::blocks ? cuda::kViewGroup : 1;
  }

  /// From the whole volume down to the thinnest slab that the sink takes, in whole z runs while that is possible.
  std::vector<Index> depths() const {
    const Index slices = problem_.grid().size[2];
    if (assignment_.depth > 0) return {assignment_.depth};
    if (in_place_) return {slices};
    std::vector<Index> all;
    const Index run = round_up(kRun, piece_.z);
    for (Index slabs = 1; all.empty() || all.back() > run; slabs += 1 + slabs / 6) {
      const Index depth = round_up(ceil_div(slices, slabs), run);
      if (all.empty() || depth < all.back()) all.push_back(depth);
    }
    while (all.back() / 2 >= piece_.z) all.push_back(all.back() / 2);
    return all;
  }

  /// The slabs of one depth, with the least of everything else.
  Plan cut(Index depth) const {
    Plan plan;
    plan.target = target_;
    for (const Range range : slices_) {
      const Tiling tiling({{0, 1}, {0, 1}, range}, {1, 1, depth});
      for (Index i = 0; i < tiling.count(); ++i) plan.slabs.push_back(tiling[i].z);
    }
    plan.depth = std::min(depth, problem_.grid().size[2]);
    std::vector<Index> rows(plan.slabs.size());
    parallel_for(std::ssize(rows),
                 [&](Index i) { rows[i] = footprint_of(problem_.projector, plan.slabs[i], plan.margin()).rows; });
    const PixelRules& pixels = problem_.calibration.layout;
    const auto raw_bytes = [&](Index window) {
      return std::min<Index>(window * pixels.binning + kMaxOutlierSize, pixels.end_row - pixels.first_row) *
             source_.shape().row_bytes();
    };
    for (const Index window : rows) {
      plan.window_rows = std::max(plan.window_rows, window);
      plan.bytes_to_read += raw_bytes(window) * views();
    }
    plan.raw_view_bytes = source_.on_device() != nullptr ? 0 : round_up(raw_bytes(plan.window_rows), 256);
    plan.piece_bytes = in_place_ ? 0 : round_up(piece_.x * piece_.y * piece_.z * kFloatBytes, 256);
    plan.batch = batch_step();
    count_bytes(plan);
    return plan;
  }

  Index reader_bytes(const Plan& plan) const {
    return plan.raw_view_bytes + source_.scratch_bytes() + (on_gpu() ? 0 : cpu::thread_bytes(problem_.layout.length));
  }
  Index writer_bytes(const Plan& plan) const { return plan.piece_bytes + sink_scratch_; }

  void count_bytes(Plan& plan) const {
    const Index slabs = in_place_ ? 0 : plan.slab_buffers * plan.depth * problem_.grid().slice_voxels() * kFloatBytes;
    const Index columns = problem_.projector.columns;
    Index worker = plan.readers * reader_bytes(plan) + plan.writers * writer_bytes(plan);
    if (on_gpu()) {
      plan.gpu_bytes =
          slabs + problem_.table_bytes() + 2 * cuda::fft_bytes(problem_) +
          plan.batch * (2 * plan.raw_view_bytes + plan.window_rows * columns * kFloatBytes +
                        cuda::texture_bytes(target_.sampling, problem_.packing, columns, plan.window_rows));
    } else {
      worker += slabs + plan.batch * cpu::ViewLayout{columns, plan.window_rows}.floats() * kFloatBytes;
    }
    plan.host_bytes = problem_.table_bytes() + worker * target_.workers();
  }

  bool fits(const Plan& plan) const { return plan.host_bytes <= host_budget_ && plan.gpu_bytes <= gpu_budget_; }

  /// Spends the budgets: on threads first, then on the batch.
  std::optional<Plan> fit(Plan plan, int buffers) const {
    if (buffers > 1 && plan.slabs.size() < 2) return std::nullopt;
    plan.slab_buffers = buffers;
    count_bytes(plan);
    if (!fits(plan)) return std::nullopt;
    const Index spare = (host_budget_ - plan.host_bytes) / target_.workers() / (on_gpu() ? 2 : 4);
    const auto lanes = [&](Index each) {
      return static_cast<int>(
          std::min(1 + spare / std::max<Index>(each, 1), ceil_div(thread_count(), target_.workers())));
    };
    plan.readers = lanes(reader_bytes(plan));
    plan.writers = lanes(writer_bytes(plan));
    const Index most = on_gpu() ? cuda::max_batch(problem_.settings.launch.kernel) : cpu::kMaxBatch;
    const Index even = round_up(ceil_div(views(), ceil_div(views(), most)), batch_step());
    for (plan.batch = even;; plan.batch -= batch_step()) {
      count_bytes(plan);
      if (fits(plan)) return plan;
    }
  }

  double seconds(const Plan& plan) const {
    const Costs costs = on_gpu() ? kGpuCosts : kCpuCosts;
    const auto real = [](Index value) { return static_cast<double>(value); };
    const double slice = real(problem_.grid().slice_voxels());
    const double batches = real(ceil_div(views(), plan.batch));
    const double slabs = real(std::max<Index>(std::ssize(plan.slabs), 1));
    const double depth = std::min(real(plan.depth), real(problem_.grid().size[2]) / slabs + kRun / 2.0);
    const double pixels = real(plan.bytes_to_read) / real(bytes_of(source_.shape().type)) / slabs;
    // Batches of fewer views than threads leave threads idle while reading.
    const double idle = std::max(1.0, real(thread_count()) / real(std::min<Index>(plan.batch, plan.readers)));
    const double compute =
        slice * (std::max<double>(depth, kRun) * real(views()) * costs.update + depth * batches * costs.revisit) +
        pixels * costs.pixel * idle + batches * costs.batch;
    const double write = slice * depth * costs.write;
    const double rounds = std::ceil(slabs / real(all_workers()));
    return plan.slab_buffers > 1 ? rounds * compute + write + (rounds - 1) * std::max(0.0, write - compute)
                                 : rounds * (compute + write);
  }

  [[noreturn]] void refuse(const Plan& leanest) const {
    const bool host = leanest.host_bytes > host_budget_;
    const Index given = host ? problem_.settings.host_memory : problem_.settings.gpu_memory;
    const Index least = ceil_div(host ? leanest.host_bytes : leanest.gpu_bytes * target_.workers_per_gpu(), kMiB);
    const char* key = host ? "host_memory" : "gpu_memory";
    if (given > 0) {
      throw InputError(
          fmt::format("reconstruction.{}", key),
          fmt::format("{} of {} is too small for this job; it needs at least {} MiB", key, format_bytes(given), least));
    }
    throw MachineError(fmt::format("this job needs at least {} MiB of {}, but only {} can be spared", least, key,
                                   format_bytes(host ? host_budget_ : gpu_budget_)));
  }

  const Problem& problem_;
  const Target& target_;
  const ProjectionSource& source_;
  CellShape piece_;
  Index sink_scratch_;
  bool in_place_;
  const Assignment& assignment_;
  std::vector<Range> slices_;
  Index host_budget_;
  Index gpu_budget_;
};

}  // namespace

Plan make_plan(const Problem& problem, const Target& target, const ProjectionSource& source, VolumeSink& sink,
               const Assignment& assignment) {
  return Planner(problem, target, source, sink, assignment).best();
}

}  // namespace tomonest
