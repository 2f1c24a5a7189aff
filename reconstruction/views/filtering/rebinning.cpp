#include "reconstruction/views/filtering/rebinning.hpp"

#include <algorithm>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/geometry/cylinder.hpp"

namespace tomonest {
namespace {

/// A row's image is sampled in this many steps. It is smooth, so between two it strays by under 1% of its height.
constexpr int kSteps = 16;
constexpr float kStray = 0.01F;

RebinnedView rebinned_view(const Scan& real, const Scan& flat, Index number) {
  const View& view = real.views[number];
  const Foot foot = foot_of(real, view);
  const Vec3 normal = normal_of(view);
  const double volume = dot(cross(view.column_step, view.row_step), normal);
  const auto plane = [&](Vec3 direction) { return pixel_plane(flat, flat.views[number], view.source, direction); };
  return {.across = plane(cross(view.row_step, normal) / volume),
          .down = plane(cross(normal, view.column_step) / volume),
          .depth = plane(normal / foot.distance_mm),
          .foot_column = static_cast<float>(foot.column),
          .foot_row = static_cast<float>(foot.row),
          .pixel_angle = static_cast<float>(norm(view.column_step) / foot.distance_mm),
          .radius = static_cast<float>(real.curve_radius_mm / foot.distance_mm)};
}

/// Within a tenth of a pixel, at the corners.
bool are_alike(const RebinnedView& a, const RebinnedView& b, const Scan& flat) {
  for (const Index column : {Index{0}, flat.columns}) {
    for (const Index row : {Index{0}, flat.rows}) {
      const auto at = [&](const RebinnedView& view) {
        return view.place_of(static_cast<float>(column), static_cast<float>(row));
      };
      if (!(std::hypot(at(a)[0] - at(b)[0], at(a)[1] - at(b)[1]) < 0.1F)) return false;
    }
  }
  return true;
}

}  // namespace

std::vector<RebinnedView> bends_of(const Scan& scan) {
  std::vector<RebinnedView> bends;
  for (Index view = 0; scan.curve_radius_mm != 0 && view < scan.view_count(); ++view)
    bends.push_back(rebinned_view(scan, scan, view));
  return bends;
}

Rebinning::Rebinning(const Scan& real, const Scan& flat)
    : columns_(flat.columns), real_columns_(real.columns), real_rows_(real.rows), needed_(flat.rows) {
  std::vector<RebinnedView> distinct;
  for (Index view = 0; view < real.view_count(); ++view) {
    views_.push_back(rebinned_view(real, flat, view));
    if (distinct.empty() || !are_alike(distinct.back(), views_.back(), flat)) distinct.push_back(views_.back());
  }
  parallel_for(flat.rows, [&](Index row) {
    float low = INFINITY;
    float high = -INFINITY;
    for (const RebinnedView& view : distinct) {
      for (int step = 0; step <= kSteps; ++step) {
        const float place =
            view.place_of(static_cast<float>(step * (columns_ - 1)) / kSteps, static_cast<float>(row))[1];
        low = std::min(low, place);
        high = std::max(high, place);
      }
    }
    // The cubic reaches two rows, and one more is for rounding.
    const float reach = 3 + kStray * (high - low);
    const auto last = static_cast<float>(real_rows_ - 1);
    needed_[row] = {std::lround(std::clamp(low - reach, 0.0F, last)),
                    std::lround(std::clamp(high + reach, 0.0F, last)) + 1};
  });
}

Range Rebinning::rows_needed(Range rows) const {
  // Along each column the real row only rises or only falls, so the ends decide.
  return needed_[rows.begin] | needed_[rows.end - 1];
}

Range Rebinning::columns_needed(Index column) const {
  float low = INFINITY;
  float high = -INFINITY;
  for (const RebinnedView& view : views_) {
    for (const Index row : {Index{0}, rows() - 1}) {
      const float place = view.place_of(static_cast<float>(column), static_cast<float>(row))[0];
      low = std::min(low, place);
      high = std::max(high, place);
    }
  }
  // The cubic reaches two columns.
  const auto last = static_cast<float>(real_columns_ - 1);
  return {std::lround(std::clamp(low - 2, 0.0F, last)), std::lround(std::clamp(high + 2, 0.0F, last)) + 1};
}

}  // namespace tomonest
