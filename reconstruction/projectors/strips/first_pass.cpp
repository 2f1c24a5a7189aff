#include "reconstruction/projectors/strips/first_pass.hpp"

#include <algorithm>
#include <cmath>

#include "reconstruction/core/error.hpp"

namespace tomonest::strips {
namespace {

double power_of_two_from(double value) { return value > 0 ? std::exp2(std::ceil(std::log2(value))) : 1; }

const float4* upload(const Taps& taps, cuda::Tables& tables, cudaStream_t stream) {
  return reinterpret_cast<const float4*>(tables.add(std::vector(taps.begin(), taps.end()), stream));
}

}  // namespace

FirstPass::FirstPass(const Plan& plan, const Capacity& capacity, cudaStream_t stream)
    : plan_(plan),
      stream_(stream),
      texels_(cuda::device_array<std::byte>(capacity.views * plan.view_bytes(capacity))),
      views_(capacity.views),
      matrices_(capacity.views) {
  const SystemGeometry& geometry = plan.upright.geometry;
  resampling_ = {.row_taps = upload(plan.row_taps, tables_, stream),
                 .column_taps = plan.upright.sheared ? upload(plan.column_taps, tables_, stream) : nullptr,
                 .distance_weighted = geometry.distance_weighted,
                 .level = plan.upright.level};
  double nearest = 1;
  for (const DetectorFromVoxel& view : geometry.views) {
    most_weight_ = std::max(most_weight_, std::abs(view.weight));
    for (const Vec3 corner : geometry.outline) nearest = std::min(nearest, view.depth.at(corner));
  }
  most_weight_ = power_of_two_from(most_weight_);
  // A patch's centre may lie just outside the mask.
  if (geometry.distance_weighted && !plan.upright.level) most_falloff_ = 2 * power_of_two_from(1 / (nearest * nearest));
}

Memory FirstPass::memory(const Plan& plan, const Capacity& capacity) {
  Memory memory{.gpu = capacity.views * plan.view_bytes(capacity) + 2 * Index{sizeof(Taps)}};
  memory += cuda::StagedTable<ViewToResample>::memory(capacity.views);
  memory += cuda::StagedTable<cuda::ViewMatrix>::memory(capacity.views);
  return memory;
}

void FirstPass::begin(const Windows& windows, Range slices) {
  const Range views = windows.views;
  if (views.begin % 2 != 0) throw InputError("a batch for sampling: strips must start at an even view");
  const SystemGeometry& geometry = plan_.upright.geometry;
  const bool level = plan_.upright.level;
  const Range bricks{slices.begin / kLevelDepth * kLevelDepth, round_up(slices.end, kLevelDepth)};
  const Index rows = level ? bricks.size() / kChunk : plan_.texel_rows(windows.rows[0].size());
  const auto first_row = [&](Index view) {
    if (level)
      return std::round(
          geometry.views[view].row.at({0, 0, static_cast<double>(bricks.begin) - geometry.grid.middle(2)}));
    const PixelsFromTexels& pixels = plan_.upright.pixels[view];
    const Range window = windows.of(view);
    const Index edge = pixels.rows_per_texel > 0 ? window.begin - kTaps / 2 : window.end - 1 + kTaps / 2;
    return std::clamp(std::floor(pixels.texel_row(static_cast<double>(edge))), 0.0,
                      static_cast<double>(geometry.rows - rows));
  };
  first_rows_.clear();
  for (Index view = views.begin; view < views.end; ++view) first_rows_.push_back(static_cast<int>(first_row(view)));
  resampling_.window_rows = static_cast<int>(windows.rows[0].size());
  resampling_.views = views_.send(views.size(), stream_, [&](Index i) {
    return ViewToResample{.pixels = plan_.upright.pixels[views.begin + i],
                          .gain = static_cast<float>(geometry.views[views.begin + i].weight / most_weight_),
                          .first_texel_row = first_rows_[i]};
  });
  upright_ = {.texels = texels_.get(),
              .chunks = static_cast<int>(level ? geometry.columns : geometry.columns / kChunk),
              .row_bytes = static_cast<int>(2 * geometry.columns),
              .rows = static_cast<int>(rows),
              .first_slice = static_cast<int>(bricks.begin),
              .first_view = static_cast<int>(views.begin),
              .shares = 1};
}

StripTask FirstPass::run(const cuda::TextureTask& batch, const unsigned* peaks, double scale) {
  const SystemGeometry& geometry = plan_.upright.geometry;
  upright_.peaks = peaks;
  upright_.unit = static_cast<float>(most_weight_ * most_falloff_ / scale);
  resample(batch, resampling_, upright_, stream_);

  StripTask task{batch, upright_, plan_.shape, plan_.shape.strip_bytes()};
  for (int i = 0; i < std::ssize(task.lines); ++i) task.lines[i] = i * plan_.shape.line_bytes();
  task.extent = {static_cast<float>(geometry.columns), static_cast<float>(geometry.rows)};
  task.views = matrices_.send(batch.view_count, stream_, [&](Index i) {
    cuda::ViewMatrix matrix =
        cuda::view_matrix(geometry.views[upright_.first_view + i], 1 / most_falloff_, geometry.distance_weighted, 0);
    matrix.origin_row = static_cast<float>(first_rows_[i]);
    return matrix;
  });
  return task;
}

}  // namespace tomonest::strips
