#pragma once

#include "reconstruction/methods/iterative/domain.hpp"
#include "reconstruction/methods/knowledge.hpp"
#include "reconstruction/methods/solvers/solver.hpp"
#include "reconstruction/views/prepared_scan.hpp"

namespace tomonest {

/// All that a solver needs to know of the whole scan.
struct IterativeSetup {
  PreparedScan scan;
  Settings settings;
  SolverTraits traits;
  /// The settings' own, with each volume in its place.
  Knowledge known;
  /// Absent if the views follow no orbit.
  std::optional<FieldOfView> field;
  Tails tails;
  /// The wanted volume, with its mask.
  SystemGeometry wanted;
  /// From line integrals to the domain's flat detector, before its rows are cut.
  Preparation steps;
  Domain domain;
  /// As in Problem, with the place in that order of each of the scan's views.
  std::vector<Range> groups;
  std::vector<Index> places;
  /// Of the domain, with the views in that order.
  RayGeometry geometry;
  /// It refers to `geometry`, so it is chosen once the setup has its lasting place.
  ProjectorMaker make_projector;

  /// Not null for a region that is small beside all that its rays cross. The domain is then only the region.
  std::shared_ptr<IterativeSetup> surroundings;
  /// In that setup: the detector's columns that it joins.
  JoinedColumns joined;
  /// In both: the voxels where the surroundings are left out.
  Box hollow;

  bool is_coarse() const { return joined.group > 1; }
  /// What its tables and its scan take of the host's memory.
  Index bytes() const;
  StoreShape shape_of(const SolverTraits::Array& array) const {
    std::array size = array.kind == StoreKind::volume ? domain.grid.size : geometry.view_size();
    size[0] = ceil_div(size[0], array.packing);
    return {.name = array.name,
            .kind = array.kind,
            .size = size,
            .has_margins = array.has_margins,
            .is_optional = array.is_optional};
  }
  /// What a checkpoint keeps.
  std::vector<StoreShape> kept() const {
    std::vector all{shape_of({"volume"})};
    for (const SolverTraits::Array& array : traits.arrays) {
      if (array.kept) all.push_back(shape_of(array));
    }
    return all;
  }
};

/// It also has the scan find its pattern, in the domain's rows.
IterativeSetup set_up_iterative(const PreparedScan& scan, const GridRequest& grid, const Settings& settings,
                                const SolverTraits& traits, const Observer& observer);

}  // namespace tomonest
