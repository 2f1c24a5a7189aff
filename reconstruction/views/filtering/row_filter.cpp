#include "reconstruction/views/filtering/row_filter.hpp"

#include <algorithm>

#include "reconstruction/views/filtering/ramp.hpp"
#include "reconstruction/views/filtering/voxel_mean.hpp"

namespace tomonest {
namespace {

/// A roll moves the axis sideways from row to row. This many columns a row cover a roll of 2.9 degrees.
constexpr double kRollAllowance = 0.05;
/// One for rounding down, and one for the neighbour that interpolation reads.
constexpr Index kSpareColumns = 2;

/// The weights fade a half fan's short side to zero, and what the filter spreads beyond that edge is needed as far as
/// the other side reaches.
std::array<Index, 2> margins_of(const FieldOfView& field) {
  if (field.redundancy.kind != Redundancy::offset) return {};
  const std::array<double, 2> widths = half_widths(field);
  const double rolled = kRollAllowance * static_cast<double>(field.scan.rows);
  std::array<Index, 2> margins{};
  for (int side = 0; side < 2; ++side) {
    const double shortfall = widths[1 - side] - widths[side];
    if (shortfall > 0) margins[side] = static_cast<Index>(shortfall + rolled) + kSpareColumns;
  }
  return margins;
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
  const auto floats = static_cast<Index>(redundancy.size() + response.size() + tails[0].size() + tails[1].size());
  return floats * kFloatBytes + std::ssize(rays) * Index{sizeof(ViewRays)};
}

RowFilter no_filter(Index columns) {
  RowFilter filter;
  filter.sizes.length = static_cast<int>(columns);
  filter.sizes.filtered_columns = static_cast<int>(columns);
  return filter;
}

RowFilter ramp_filter(const FieldOfView& field, const Settings& settings, Tails tails) {
  const Scan& scan = field.scan;
  const auto [left_margin, right_margin] = margins_of(field);
  // The FFT is circular. At twice the farthest distance from an input to an output, nothing wraps around.
  const Index farthest =
      scan.columns + std::max(std::ssize(tails[0]) + right_margin, std::ssize(tails[1]) + left_margin);
  const Index length = fft_length(2 * farthest);

  RowFilter filter;
  filter.sizes.weights = ray_weights(scan.beam, field.redundancy);
  filter.sizes.length = static_cast<int>(length);
  filter.sizes.left_tail_size = static_cast<int>(tails[0].size());
  filter.sizes.right_tail_size = static_cast<int>(tails[1].size());
  filter.sizes.left_margin = static_cast<int>(left_margin);
  filter.sizes.filtered_columns = static_cast<int>(scan.columns + left_margin + right_margin);
  filter.tails = std::move(tails);
  filter.response = filter_response(window_for(settings, field.grid, field.orbit), length);
  for (Index view = 0; view < scan.view_count(); ++view) filter.rays.push_back(view_rays(scan, field.orbit, view));
  filter.redundancy = field.redundancy.table;
  return filter;
}

}  // namespace tomonest
