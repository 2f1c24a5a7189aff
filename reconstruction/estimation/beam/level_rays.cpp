#include "reconstruction/estimation/beam/level_rays.hpp"

#include <algorithm>

#include "reconstruction/geometry/pixel_map.hpp"

namespace tomonest::beam {
namespace {

struct Aim {
  std::array<double, 2> pixel{};
  /// The cosine of the ray's rise.
  double level_share = 1;
};

/// The mean powers under a tent that reaches `reach` columns and one row each way.
RayPowers powers_at(const cv::Mat1f& values, double column, double row, double reach) {
  RayPowers sums;
  float total = 0;
  const auto top = static_cast<int>(std::floor(row));
  for (auto c = static_cast<int>(std::ceil(column - reach)); c < column + reach; ++c) {
    for (const int r : {top, top + 1}) {
      const auto weight = static_cast<float>((reach - std::abs(c - column)) * (1 - std::abs(r - row)));
      const float value = values(nearest_in(r, values.rows), nearest_in(c, values.cols));
      float term = weight;
      for (int power = 0; power < kPowers; ++power) sums[power] += term *= value;
      total += weight;
    }
  }
  return sums / total;
}

}  // namespace

std::vector<LevelRay> LevelRays::read(Index view, double z_mm) const {
  const Pose& pose = orbit_.poses[view];
  const PixelMap map(detector_, detector_.views[view]);
  const auto is_within = [](double place, Index count) {
    return place > -0.5 && place < static_cast<double>(count) - 0.5;
  };
  std::vector<LevelRay> rays(samples_);
  std::vector<Aim> aims(samples_);
  Range rows{detector_.rows, 0};
  for (int i = 0; i < samples_; ++i) {
    const double distance = (i - 0.5 * (samples_ - 1)) * pitch_mm_;
    const double sine = detector_.beam == Beam::cone ? distance / pose.radius : 0;
    const double cosine = std::sqrt(1 - sine * sine);
    const Vec3 nearest =
        horizontal(orbit_.axis) + distance * (cosine * pose.across - sine * pose.along) + Vec3{0, 0, z_mm};
    const Vec3 ray =
        detector_.beam == Beam::cone ? nearest - detector_.views[view].source : detector_.views[view].source;
    aims[i] = {.pixel = map.pixel_of(nearest), .level_share = norm(horizontal(ray)) / norm(ray)};
    const auto [column, row] = aims[i].pixel;
    rays[i].is_measured = is_within(column, detector_.columns) && is_within(row, detector_.rows);
    rays[i].angle = wrap(std::atan2(-ray.x, ray.y), 2 * kPi);
    if (rays[i].is_measured) rows = rows | Range{0, 2}.shifted(static_cast<Index>(std::floor(row)));
  }
  rows = rows & Range{0, detector_.rows};
  if (rows.empty()) return rays;
  const cv::Mat1f values = read_rows_(view, rows);
  const double reach = std::max(pitch_mm_ / orbit_.pixel_width_mm, 1.0);
  for (int i = 0; i < samples_; ++i) {
    if (!rays[i].is_measured) continue;
    const auto [column, row] = aims[i].pixel;
    rays[i].powers = aims[i].level_share * powers_at(values, column, row - static_cast<double>(rows.begin), reach);
  }
  return rays;
}

}  // namespace tomonest::beam
