
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/methods/iterative/steps.hpp"
#include "reconstruction/methods/solvers/suggestions.hpp"

namespace tomonest {
namespace {

/// Reading the scan and writing the volume take at most one part in this many of the host's budget.
constexpr Index kLaneParts = 8;

Workload workload_of(const IterativeSetup& setup) {
  Workload workload;
  for (const Range group : setup.groups) workload.views = std::max(workload.views, group.size());
  const auto [columns, rows, views] = setup.geometry.view_size();
  // Those that gain most from being near the device come first.
  workload.stores.push_back({"spare", StoreKind::views, {columns, rows, workload.views}});
  for (const SolverTraits::Array& array : setup.traits.arrays) {
    if (array.kind == StoreKind::volume) workload.stores.push_back(setup.shape_of(array));
  }
  workload.stores.push_back(setup.shape_of({"volume"}));
  workload.stores.push_back(setup.shape_of({"measured", StoreKind::views}));
  for (const SolverTraits::Array& array : setup.traits.arrays) {
    if (array.kind == StoreKind::views) workload.stores.push_back(setup.shape_of(array));
  }
  return workload;
}

}  // namespace

Plan plan_iterative(const IterativeSetup& setup, const Target& target, const VolumeSink& sink, Assignment assignment) {
  Budgets budgets{.host_memory = setup.settings.host_memory, .gpu_memory = setup.settings.gpu_memory};
  const std::unique_ptr<ComputeDevice> device = make_device(target.info(0));
  const auto loading = [&](int readers) { return load_memory(setup, *device, setup.domain.rows, readers, readers); };
  const Index writer_bytes = output_bytes(setup.domain.grid, setup.wanted.grid, sink);
  const Index for_lanes = budgets.allowed(target, assignment).host / kLaneParts;
  const auto lanes_of = [&](Index bytes) {
    return static_cast<int>(std::clamp<Index>(for_lanes / bytes, 1, thread_count()));
  };
  const int readers = lanes_of(loading(1).host * target.workers());
  const int writers = lanes_of(writer_bytes);
  budgets.shared_bytes = setup.bytes() + sink.held_bytes() + 2 * kSampleFloats * kFloatBytes +
                         std::max(loading(readers).host * target.workers(), writers * writer_bytes);
  assignment.held_gpu_bytes += loading(1).gpu;

  Plan plan = Transform::plan(setup.geometry, setup.make_projector, workload_of(setup), target, budgets, assignment);
  plan.readers = std::min(plan.readers, readers);
  plan.writers = writers;
  for (const StoreShape& shape : setup.kept()) plan.checkpoint_bytes += 2 * kFloatBytes * shape.box().count();
  const StackShape raw = setup.scan.source().shape();
  plan.bytes_to_read = raw.views * setup.scan.raw_rows(setup.steps, setup.domain.rows).size() * raw.row_bytes();
  return plan;
}

}  // namespace tomonest
