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

FirstPass::FirstPass(const Plan& plan, Index views, Index rows, cudaStream_t stream)
    : plan_(plan),
      stream_(stream),
      texels_(cuda::device_array<std::byte>(views * plan.view_bytes(rows))),
      views_(views),
      matrices_(views) {
  const SystemGeometry& geometry = plan.upright.geometry;
  resampling_ = {.row_taps = upload(plan.row_taps, tables_, stream),
                 .column_taps = plan.upright.sheared ? upload(plan.column_taps, tables_, stream) : nullptr,
                 .distance_weighted = geometry.distance_weighted};
  double nearest = 1;
  for (const DetectorFromVoxel& view : geometry.views) {
    most_weight_ = std::max(most_weight_, std::abs(view.weight));
    for (const Vec3 corner : geometry.outline) nearest = std::min(nearest, view.depth.at(corner));
  }
  most_weight_ = power_of_two_from(most_weight_);
  // A patch's centre may lie just outside the mask.
  if (geometry.distance_weighted) most_falloff_ = 2 * power_of_two_from(1 / (nearest * nearest));
}

Memory FirstPass::memory(const Plan& plan, Index views, Index rows) {
  Memory memory{.gpu = views * plan.view_bytes(rows) + 2 * Index{sizeof(Taps)}};
  memory += cuda::StagedTable<ViewToResample>::memory(views);
  memory += cuda::StagedTable<cuda::ViewMatrix>::memory(views);
  return memory;
}

StripTask FirstPass::run(const Windows& windows, const cuda::TextureTask& batch, const unsigned* peaks, double scale) {
  const Range views = windows.views;
  if (views.begin % 2 != 0) throw InputError("a batch for sampling: strips must start at an even view");
  const SystemGeometry& geometry = plan_.upright.geometry;
  const Index rows = plan_.texel_rows(windows.rows[0].size());
  const auto first_texel_row = [&](Index view) {
    const PixelsFromTexels& pixels = plan_.upright.pixels[view];
    const Range window = windows.of(view);
    const Index edge = pixels.rows_per_texel > 0 ? window.begin - kTaps / 2 : window.end - 1 + kTaps / 2;
    const double first = std::floor(pixels.texel_row(static_cast<double>(edge)));
    return static_cast<int>(std::clamp(first, 0.0, static_cast<double>(geometry.rows - rows)));
  };
  resampling_.window_rows = static_cast<int>(windows.rows[0].size());
  resampling_.views = views_.send(views.size(), stream_, [&](Index i) {
    const Index view = views.begin + i;
    return ViewToResample{.pixels = plan_.upright.pixels[view],
                          .gain = static_cast<float>(geometry.views[view].weight / most_weight_),
                          .first_texel_row = first_texel_row(view)};
  });
  StripTask task{batch,
                 {.texels = texels_.get(),
                  .peaks = peaks,
                  .chunks = static_cast<int>(geometry.columns / kChunk),
                  .row_bytes = static_cast<int>(2 * geometry.columns),
                  .rows = static_cast<int>(rows),
                  .first_view = static_cast<int>(views.begin),
                  .shape = plan_.shape,
                  .shares = 1,
                  .unit = static_cast<float>(most_weight_ * most_falloff_ / scale),
                  .dithered = !plan_.upright.level}};
  resample(batch, resampling_, task.upright, stream_);

  task.extent = {static_cast<float>(geometry.columns), static_cast<float>(geometry.rows)};
  task.views = matrices_.send(views.size(), stream_, [&](Index i) {
    cuda::ViewMatrix matrix =
        cuda::view_matrix(geometry.views[views.begin + i], 1 / most_falloff_, geometry.distance_weighted, 0);
    matrix.origin_row = static_cast<float>(first_texel_row(views.begin + i));
    return matrix;
  });
  return task;
}

}  // namespace tomonest::strips
