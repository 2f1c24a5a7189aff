
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/methods/iterative/known.hpp"
#include "reconstruction/methods/iterative/steps.hpp"
#include "reconstruction/methods/solvers/suggestions.hpp"
#include "reconstruction/operators/exchange.hpp"

namespace tomonest {
namespace {

/// Reading the scan and writing the volume take at most one part in this many of the host's budget.
constexpr Index kLaneParts = 8;

/// The Stores that gain most from being near the device come first.
Workload workload_of(const IterativeSetup& setup) {
  Workload workload{.updates_slabs = setup.traits.regularised};
  for (const Range group : setup.groups) workload.views = std::max(workload.views, group.size());
  StoreShape residual = setup.shape_of({.name = "residual", .kind = StoreKind::views, .has_margins = true});
  // A step takes several groups only after its subsets have been halved.
  (setup.traits.regularised ? residual.used_layers : residual.size[2]) = workload.views;
  const auto made_first = [&](const char* name, StoreKind kind) {
    StoreShape shape = setup.shape_of({.name = name, .kind = kind, .has_margins = true});
    shape.comes_first = true;
    return shape;
  };
  workload.stores = {residual, made_first("volume", StoreKind::volume)};
  if (setup.known.has_support()) {
    workload.stores.push_back(setup.shape_of({.name = "support", .packing = Support::kVoxels}));
    workload.stores.back().comes_first = true;
  }
  for (const StoreKind kind : {StoreKind::volume, StoreKind::views}) {
    if (kind == StoreKind::views) workload.stores.push_back(made_first("measured", kind));
    for (const SolverTraits::Array& array : setup.traits.arrays) {
      if (array.kind == kind) workload.stores.push_back(setup.shape_of(array));
    }
  }
  if (setup.known.weights) workload.stores.push_back(setup.shape_of({"weights", StoreKind::views}));
  if (setup.is_coarse()) workload.stores.push_back(setup.shape_of({"surroundings", StoreKind::views}));
  std::ranges::stable_partition(workload.stores, [](const StoreShape& shape) { return !shape.is_optional; });
  return workload;
}

}  // namespace

Plan plan_iterative(const IterativeSetup& setup, const Target& target, const VolumeSink& sink, Assignment assignment) {
  Budgets budgets{.host_memory = setup.settings.host_memory, .gpu_memory = setup.settings.gpu_memory};
  std::shared_ptr<const Plan> surroundings;
  Memory held;
  if (setup.surroundings) {
    surroundings = std::make_shared<const Plan>(plan_iterative(*setup.surroundings, target, sink, assignment));
    held = surroundings->store("surroundings").bytes;
  }
  const std::unique_ptr<ComputeDevice> device = make_device(target.info(0));
  const auto loading = [&](int readers) { return load_memory(setup, *device, setup.domain.rows, readers, readers); };
  const Index writer_bytes =
      std::max(output_bytes(setup.domain.grid, setup.wanted.grid, sink), known_lane_bytes(setup));
  const Index for_lanes = budgets.allowed(target, assignment).host / kLaneParts;
  const auto lanes_of = [&](Index bytes) {
    return static_cast<int>(std::clamp<Index>(for_lanes / bytes, 1, thread_count()));
  };
  const int readers = lanes_of(loading(1).host * target.workers());
  const int writers = lanes_of(writer_bytes);
  Index writing = writers * writer_bytes + prior_bytes(setup);
  if (assignment.processes > 1) {
    const auto [columns, rows, views] = setup.geometry.view_size();
    held.host += kExchangeBytes;
    writing += std::max(gathered_bytes(setup.domain.grid, sink), kSurveyedViews * rows * columns * kFloatBytes);
  }
  budgets.shared_bytes = setup.bytes() + sink.held_bytes() + 2 * bundle_floats(setup.domain.grid) * kFloatBytes +
                         held.host + std::max(loading(readers).host * target.workers(), writing);
  assignment.held_gpu_bytes += held.gpu + loading(1).gpu;

  Workload workload = workload_of(setup);
  if (assignment.processes > 1 && setup.field) workload.row_margin = start_row_margin(setup, target.device);
  Plan plan = Transform::plan(setup.geometry, setup.make_projector, workload, target, budgets, assignment);
  plan.surroundings = surroundings;
  plan.readers = std::min(plan.readers, readers);
  plan.writers = writers;
  for (const StoreShape& shape : setup.kept()) plan.checkpoint_bytes += 2 * kFloatBytes * shape.box().count();
  const StackShape raw = setup.scan.source().shape();
  plan.bytes_to_read =
      raw.views * setup.scan.raw_rows(setup.steps, setup.domain.rows).size() * raw.row_bytes() * (surroundings ? 2 : 1);
  return plan;
}

}  // namespace tomonest
