#include <fmt/format.h>

#include "reconstruction/core/series.hpp"
#include "reconstruction/core/tiling.hpp"
#include "reconstruction/views/correction/detector_response.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {
namespace {

/// 0 if no pixel of the region is sound.
double sound_mean(const RawRows& raw, const PixelRules& rules, Range columns, Range rows) {
  double sum = 0;
  Index count = 0;
  const CorrectedView view = raw.through(rules);
  for (Index row = rows.begin; row < rows.end; ++row) {
    for (Index column = columns.begin; column < columns.end; ++column) {
      const float value = view.normalized(static_cast<int>(column), static_cast<int>(row));
      if (!view.is_sound(value)) continue;
      sum += value;
      ++count;
    }
  }
  return count > 0 ? sum / static_cast<double>(count) : 0;
}

}  // namespace

double estimate_white_level(const ProjectionSource& source, const PixelRegion& region) {
  PixelRules counts;
  counts.pitch = static_cast<int>(source.shape().columns);
  counts.logarithm = true;
  const std::vector<Index> views = spread_views(source.shape().views, 16);
  const Tiling patches({region.columns, region.rows, {0, 1}}, {8, 8, 1});
  std::vector<float> means(views.size() * patches.count());
  for_each_view(source, views, region.rows, [&](Index i, const RawRows& raw) {
    for (Index patch = 0; patch < patches.count(); ++patch) {
      means[i * patches.count() + patch] =
          static_cast<float>(sound_mean(raw, counts, patches[patch].x, patches[patch].y));
    }
  });
  const double level = quantile(means, 0.98);
  if (level <= 0)
    throw InputError("projections.white_level", "white_level: auto found no positive counts in the projections");
  return level;
}

Series air_levels(const ProjectionSource& source, const PixelRules& rules, const PixelRegion& air,
                  const Observer& observer) {
  const Index count = source.shape().views;
  Series levels(count);
  for_each_view(source, spread_views(count, count), air.rows, [&](Index view, const RawRows& raw) {
    observer.check_stop();
    const double mean = sound_mean(raw, rules, air.columns, air.rows);
    if (rules.logarithm && mean <= 0)
      throw InputError("projections.white_level",
                       fmt::format("white_level: the region of air holds no counts in view {}", view));
    levels[view] = mean;
  });
  return levels;
}

}  // namespace tomonest
