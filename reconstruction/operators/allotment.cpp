#include "reconstruction/operators/allotment.hpp"

#include <algorithm>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/operations.hpp"
#include "reconstruction/geometry/footprint.hpp"

namespace tomonest {
namespace {

/// An operation takes a slice of each operand, and two more of the first.
constexpr Index kFewestStagedSlices = kMostOperands + 2;
/// A device's share is cut into at least this many slabs, so that another fetches little more of it than its rays meet.
constexpr Index kSlabsOfAShare = 4;
/// The copies' pinned memory takes at most one part in this many of the host's budget.
constexpr Index kLaneParts = 8;

class Allotter {
 public:
  Allotter(const RayGeometry& geometry, const Projector& pair, const Workload& workload, const Target& target,
           const Budgets& budgets, const Assignment& assignment)
      : geometry_(geometry),
        pair_(pair),
        limits_(pair.limits()),
        workload_(workload),
        target_(target),
        budgets_(budgets),
        processes_(assignment.processes),
        allowed_(budgets.allowed(target, assignment)),
        shares_{.devices = Index{target.workers()} * processes_, .slice_step = limits_.forward_step} {}

  Allotment best() const {
    const std::vector<Capacity> choices = capacities();
    if (shares_.devices == 1 && (!workload_.brings_stores || !on_gpu())) {
      for (const Capacity& capacity : choices) {
        if (capacity.views < choices[0].views) break;
        Allotment all_near = place_stores(working(capacity, workload_.brings_stores));
        const auto is_near = [](Home home) { return home == Home::device; };
        if (fits(all_near.bytes) && std::all_of(all_near.homes.begin(), all_near.homes.end(), is_near)) return all_near;
      }
    }
    // Stores that stay near save more than deep slabs do, so the work takes at most half of the device's budget.
    for (const Capacity& capacity : choices) {
      const Allotment bare = working(capacity, true);
      const bool leaves_half = on_gpu() ? 2 * bare.bytes.gpu <= allowed_.gpu : 2 * bare.bytes.host <= allowed_.host;
      const bool has_no_rival = workload_.stores.empty() || processes_ > 1 || &capacity == &choices.back();
      if (fits(bare.bytes) && (leaves_half || has_no_rival)) return place_stores(bare);
    }
    budgets_.refuse(working(choices.back(), true).bytes, allowed_, target_);
  }

 private:
  bool on_gpu() const { return target_.device == Device::cuda; }
  bool fits(Memory bytes) const { return bytes.host <= allowed_.host && bytes.gpu <= allowed_.gpu; }
  Index slices() const { return geometry_.grid().size[2]; }

  Index adjoint_depth(Index depth) const {
    return depth >= slices() || depth < limits_.run ? depth : depth / limits_.run * limits_.run;
  }

  /// With the most rows that any of the adjoint's slabs needs.
  Capacity capacity_of(Index views, Index depth) const {
    const Tiling slabs({{0, 1}, {0, 1}, {0, slices()}}, {.z = adjoint_depth(depth)});
    std::vector<Index> rows(slabs.count());
    parallel_for(slabs.count(), [&](Index i) {
      rows[i] = rows_of(geometry_.system, slabs[i].z, {0, geometry_.system.view_count()}, limits_.margin).size();
    });
    return {.views = views, .rows = std::max<Index>(*std::max_element(rows.begin(), rows.end()), 2), .slices = depth};
  }

  /// From the fastest to the leanest: first the slabs shrink to a run, then the batch, and then the slabs again.
  std::vector<Capacity> capacities() const {
    const Index step = limits_.forward_step;
    const Index batch = ceil_div(workload_.views, ceil_div(workload_.views, limits_.most_views));
    Index depth = std::min(slices(), limits_.most_slices);
    if (shares_.devices > 1) depth = std::min(depth, ceil_div(slices(), kSlabsOfAShare * shares_.devices));
    std::vector<Capacity> all{{.views = round_up(batch, limits_.view_step),
                               .rows = round_up(geometry_.system.rows, 2),
                               .slices = std::min(round_up(depth, step), slices())}};
    const auto halve_depth_to = [&](Index least) {
      while (all.back().slices > least)
        all.push_back(capacity_of(all.back().views, round_up(all.back().slices / 2, step)));
    };
    all.push_back(capacity_of(all[0].views, all[0].slices));
    halve_depth_to(round_up(kRun, step));
    while (all.back().views > limits_.view_step) {
      all.push_back(all.back());
      all.back().views = round_up(all.back().views / 2, limits_.view_step);
    }
    halve_depth_to(step);
    return all;
  }

  /// All but the stores.
  Allotment working(const Capacity& capacity, bool stages) const {
    Allotment allotment{.shares = shares_, .capacity = capacity, .adjoint_depth = adjoint_depth(capacity.slices)};
    Memory each = pair_.memory(capacity);
    if (stages) {
      const Index slice = geometry_.grid().slice_voxels();
      const Index band = capacity.views * capacity.rows * geometry_.system.columns;
      allotment.staging_floats = std::max({(capacity.slices + 2 * limits_.halo) * slice + band,
                                           kFewestStagedSlices * slice, kMostOperands * geometry_.system.columns});
      (on_gpu() ? each.gpu : each.host) += allotment.staging_floats * kFloatBytes;
    }
    if (stages && on_gpu()) {
      const Index lane_bytes = kStretchFloats * kFloatBytes;
      const Index lanes = std::min<Index>(thread_count(), allowed_.host / kLaneParts / lane_bytes) / target_.workers();
      allotment.lanes = static_cast<int>(std::max<Index>(lanes, 1));
      each.host += allotment.lanes * lane_bytes;
    }
    allotment.bytes = {.host = budgets_.shared_bytes + each.host * target_.workers(), .gpu = each.gpu};
    return allotment;
  }

  /// Each goes to the nearest home that has room. Processes share nothing but files.
  Allotment place_stores(Allotment allotment) const {
    for (const StoreShape& shape : workload_.stores) {
      const Index whole = shape.box().count() * kFloatBytes;
      Index largest_share = 0;
      for (Index place = 0; place < shares_.devices; ++place)
        largest_share = std::max(largest_share, shares_.of(shape.box(), shape.kind, place).count() * kFloatBytes);
      const auto settle_in = [&](Home home, Memory bytes) {
        Memory total = allotment.bytes;
        total += bytes;
        if (home != Home::file && (processes_ > 1 || !fits(total))) return false;
        allotment.bytes = total;
        allotment.homes.push_back(home);
        allotment.store_bytes.push_back(bytes);
        return true;
      };
      if (settle_in(Home::device, on_gpu() ? Memory{.gpu = largest_share} : Memory{.host = whole})) continue;
      if (settle_in(Home::host, {.host = whole})) continue;
      settle_in(Home::file, {});
      allotment.file_bytes += whole;
    }
    return allotment;
  }

  const RayGeometry& geometry_;
  const Projector& pair_;
  Projector::Limits limits_;
  const Workload& workload_;
  const Target& target_;
  const Budgets& budgets_;
  int processes_;
  Memory allowed_;
  Shares shares_;
};

}  // namespace

std::vector<Range> Allotment::forward_slabs(const Grid& grid) const {
  std::vector<Range> slabs;
  for (Index place = 0; place < shares.devices; ++place) {
    for (const Range slab : slabs_of(shares.of(grid.box(), StoreKind::volume, place).z, capacity.slices))
      slabs.push_back(slab);
  }
  return slabs;
}

Allotment allot(const RayGeometry& geometry, const Projector& pair, const Workload& workload, const Target& target,
                const Budgets& budgets, const Assignment& assignment) {
  return Allotter(geometry, pair, workload, target, budgets, assignment).best();
}

}  // namespace tomonest
