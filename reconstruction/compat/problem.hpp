#pragma once

#include <array>
#include <optional>

#include "reconstruction/correction/calibration.hpp"
#include "reconstruction/cuda/packing.hpp"
#include "reconstruction/filtering/redundancy.hpp"
#include "reconstruction/filtering/row_rules.hpp"
#include "reconstruction/pipeline/request.hpp"

namespace tomonest {

/// A request with everything worked out that depends on the whole scan: an FdkSetup, as release 0.1 had it.
struct Problem {
  Settings settings;
  Calibration calibration;
  SystemGeometry projector;
  RedundancyWeights redundancy;
  /// Empty with `Filter::none`, as is `response`.
  std::vector<ViewRays> rays;
  std::vector<float> response;
  /// Continuations before the first column and after the last.
  std::array<std::vector<float>, 2> tails;
  /// Its pointers are null; `rules` fills them in.
  RowRules layout;
  Packing packing;

  const Grid& grid() const { return projector.grid; }

  /// `place` is as for Calibration::rules.
  template <class Place>
  RowRules rules(const Place& place) const {
    RowRules placed = layout;
    placed.pixels = calibration.rules(place);
    placed.weights.views = place(rays);
    placed.weights.redundancy = place(redundancy.table);
    placed.left_tail = place(tails[0]);
    placed.right_tail = place(tails[1]);
    return placed;
  }

  /// The size of the tables, which each back end holds.
  Index table_bytes() const;
};

/// Checks the request and runs the passes over the data that it needs. If only some `slices` will be reconstructed,
/// passes over all views read only the rows that those need.
Problem prepare(const Request& request, const ProjectionSource& source, const Observer& observer = {},
                std::optional<Range> slices = std::nullopt);

struct FdkSetup;

/// The engine's own form of the problem, with copies of its tables.
FdkSetup setup_of(const Problem& problem);

}  // namespace tomonest
