#include "reconstruction/views/filtering/row_filter.hpp"

#include <algorithm>

#include "reconstruction/geometry/system_geometry.hpp"
#include "reconstruction/views/filtering/ramp.hpp"
#include "reconstruction/views/filtering/truncation.hpp"

namespace tomonest {
namespace {

/// A roll moves the axis sideways from row to row. This many columns a row cover a roll of 2.9 degrees.
constexpr double kRollAllowance = 0.05;
/// One for rounding down, and one for the neighbour that interpolation reads.
constexpr Index kSpareColumns = 2;

/// Where the axis falls among the columns, on average.
double axis_column(const Scan& scan, const Orbit& orbit) {
  Grid point{.size = {1, 1, 1}, .center_mm = orbit.axis};
  point.center_mm.z = (orbit.z_low_mm + orbit.z_high_mm) / 2;
  double sum = 0;
  for (const DetectorFromVoxel& view : make_system_geometry(scan, point, orbit.axis).views) {
    sum += view.column.at_center / view.depth.at_center;
  }
  return sum / static_cast<double>(scan.view_count());
}

/// What lies beyond one edge of the detector: a tail before filtering, or a margin after it.
struct Edge {
  std::vector<float> tail;
  Index margin = 0;
};

std::array<Edge, 2> edges_of(const Scan& scan, const Orbit& orbit, Redundancy kind, const Survey& survey,
                             Truncation truncation) {
  const double axis = axis_column(scan, orbit);
  const std::array<double, 2> widths{axis + 0.5, static_cast<double>(scan.columns) - 0.5 - axis};
  std::array<Edge, 2> edges;
  for (int side = 0; side < 2; ++side) {
    const double shortfall = widths[1 - side] - widths[side];
    if (kind == Redundancy::offset && shortfall > 0) {
      // The weights fade this edge to zero, and the filter's tail beyond it is needed as far as the other side reaches.
      edges[side].margin =
          static_cast<Index>(shortfall + kRollAllowance * static_cast<double>(scan.rows)) + kSpareColumns;
    } else {
      edges[side].tail = truncation_tail(survey.edge_share[side], widths[side], truncation);
    }
  }
  return edges;
}

RayWeights ray_weights(Beam beam, const RedundancyWeights& redundancy) {
  RayWeights weights;
  weights.divergence = beam == Beam::cone ? 1 : 0;
  weights.bins = static_cast<int>(redundancy.bins);
  weights.redundancy_stride = std::ssize(redundancy.table) > redundancy.bins ? redundancy.bins : 0;
  if (weights.bins > 0) weights.bins_per_fan = static_cast<float>((weights.bins - 1) / (2 * redundancy.reach));
  return weights;
}

}  // namespace

Index RowFilter::bytes() const {
  const auto floats = static_cast<Index>(redundancy.table.size() + response.size() + tails[0].size() + tails[1].size());
  return floats * kFloatBytes + std::ssize(rays) * Index{sizeof(ViewRays)};
}

RowFilter no_filter(Index columns, RedundancyWeights redundancy) {
  RowFilter filter;
  filter.redundancy = std::move(redundancy);
  filter.sizes.length = static_cast<int>(columns);
  filter.sizes.filtered_columns = static_cast<int>(columns);
  return filter;
}

RowFilter ramp_filter(const Scan& scan, const Orbit& orbit, RedundancyWeights redundancy, const Settings& settings,
                      const Survey& survey, Truncation truncation) {
  const auto [left, right] = edges_of(scan, orbit, redundancy.kind, survey, truncation);
  // The FFT is circular. At twice the farthest distance from an input to an output, nothing wraps around.
  const Index farthest =
      scan.columns + std::max(std::ssize(left.tail) + right.margin, std::ssize(right.tail) + left.margin);
  const Index length = fft_length(2 * farthest);

  RowFilter filter;
  filter.sizes.weights = ray_weights(scan.beam, redundancy);
  filter.sizes.length = static_cast<int>(length);
  filter.sizes.left_tail_size = static_cast<int>(left.tail.size());
  filter.sizes.right_tail_size = static_cast<int>(right.tail.size());
  filter.sizes.left_margin = static_cast<int>(left.margin);
  filter.sizes.filtered_columns = static_cast<int>(scan.columns + left.margin + right.margin);
  filter.tails = {left.tail, right.tail};
  filter.response = filter_response(settings.filter, settings.cutoff, length);
  for (Index view = 0; view < scan.view_count(); ++view) filter.rays.push_back(view_rays(scan, orbit, view));
  filter.redundancy = std::move(redundancy);
  return filter;
}

}  // namespace tomonest
