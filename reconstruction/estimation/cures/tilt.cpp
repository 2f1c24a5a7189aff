#include <fmt/format.h>

#include <cmath>
#include <opencv2/imgproc.hpp>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/estimation/cures/steps.hpp"
#include "reconstruction/geometry/system_geometry.hpp"
#include "reconstruction/views/field_of_view.hpp"

namespace tomonest {
namespace {

/// One sign wins if its coherence is this many times the other's, and more than chance gives.
constexpr double kSharper = 1.5;
constexpr double kChanceCoherence = 0.3;
/// In a cone, negated angles are preferred to a negated tilt only if they are this much sharper.
constexpr double kSlightlySharper = 1.1;

/// What moves in the views, without its broad shape.
Sinogram details_of(Sinogram views) {
  constexpr double kBroad = 3;
  const auto image = [&](Index view) { return cv::Mat1f(views.bands, views.columns, views.view(view)); };
  const Index count = std::ssize(views.angles);
  cv::Mat1f mean = cv::Mat1f::zeros(views.bands, views.columns);
  for (Index view = 0; view < count; ++view) mean += image(view) / static_cast<double>(count);
  parallel_for(count, [&](Index view) {
    cv::Mat1f own = image(view);
    own -= mean;
    cv::Mat1f broad;
    cv::GaussianBlur(own, broad, {}, kBroad, kBroad, cv::BORDER_REPLICATE);
    own -= broad;
  });
  return views;
}

/// How well the views' details add up at the points of `grid`: the squares of their sums, over what unrelated views
/// would give, less 1.
double coherence_of(const Sinogram& details, const Scan& scan, const Grid& grid) {
  const SystemGeometry geometry = make_system_geometry(scan, grid);
  const Index lines = grid.size[1] * grid.size[2];
  Series together(lines);
  Series apart(lines);
  parallel_for(lines, [&](Index line) {
    const Index z = line / grid.size[1];
    for (Index x = 0; x < grid.size[0]; ++x) {
      const Vec3 voxel =
          Vec3{static_cast<double>(x), static_cast<double>(line % grid.size[1]), static_cast<double>(z)} -
          Vec3{grid.middle(0), grid.middle(1), grid.middle(2)};
      double sum = 0;
      for (Index i = 0; i < geometry.view_count(); ++i) {
        const DetectorFromVoxel& view = geometry.views[i];
        const double depth = view.depth.at(voxel);
        const Index column = std::lround((view.column.at(voxel) / depth - details.first_column) / details.column_step);
        const Index band = std::lround((view.row.at(voxel) / depth - details.first_row) / details.row_step);
        if (!Range{0, details.columns}.contains(column) || !Range{0, details.bands}.contains(band)) continue;
        const double value = details.view(i)[band * details.columns + column];
        sum += value;
        apart[line] += value * value;
      }
      together[line] += sum * sum;
    }
  });
  return average(apart) > 0 ? average(together) / average(apart) - 1 : 0;
}

}  // namespace

void cure_tilt(Trial& trial) {
  const std::optional<CircularGeometry>& given = trial.scan().circular;
  if (!given || std::abs(radians(given->tilt_deg)) <= kLeastLaminographyTilt) return;
  const Request& request = trial.request();
  const Sinogram details = details_of(trial.axis_finder().coarsest());
  // The default plate, within the field's circle.
  Grid grid =
      resolve_grid(request.scan, request.corrections, {.center_mm = {0, 0, given->height_mm}}, Redundancy::automatic);
  const std::array<Index, 3> points{40, 40, 11};
  for (int axis = 0; axis < 3; ++axis)
    grid.voxel_mm[axis] *=
        (axis < 2 ? 0.7 : 1) * static_cast<double>(grid.size[axis]) / static_cast<double>(points[axis]);
  grid.size = points;
  const auto coherence = [&](double tilt_sign, double angle_sign) {
    CircularGeometry geometry = at_rest(*given);
    geometry.tilt_deg *= tilt_sign;
    geometry.angles_deg =
        series_of({0, std::ssize(details.angles)}, [&](Index i) { return angle_sign * degrees(details.angles[i]); });
    return coherence_of(details, make_scan(geometry, request.scan.columns, request.scan.rows), grid);
  };
  const double other_tilt = coherence(-1, 1);
  // In a parallel beam the two differ only by a mirror image.
  const double other_sense = given->beam == Beam::cone ? coherence(1, -1) : 0;
  if (std::max(other_tilt, other_sense) < kSharper * std::max(coherence(1, 1), 0.0) + kChanceCoherence) return;
  if (other_sense > kSlightlySharper * other_tilt) {
    trial.take(by_negated_angles(trial));
  } else {
    trial.take({.kind = Fault::tilt,
                .keys = {{"geometry.tilt_deg", fmt::format("{}", -given->tilt_deg)}},
                .message = "the views are in focus only under the opposite tilt, so tilt_deg is negated"});
  }
}

}  // namespace tomonest
