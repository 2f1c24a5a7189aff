#include "tests/support/operators.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tomonest::test {
namespace {

Index count_of(std::array<Index, 3> size) { return size[0] * size[1] * size[2]; }

double dot_of(const std::vector<float>& a, const std::vector<float>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus<>(),
                            [](double x, double y) { return x * y; });
}

std::vector<float> times(std::vector<float> values, double factor) {
  for (float& value : values) value = static_cast<float>(value * factor);
  return values;
}

}  // namespace

Setting random_setting(unsigned seed) {
  std::mt19937 random(seed);
  const auto between = [&](double low, double high) { return std::uniform_real_distribution(low, high)(random); };
  const auto count = [&](Index low, Index high) { return std::uniform_int_distribution(low, high)(random); };
  const Grid grid{.size = {count(5, 90), count(5, 90), count(1, 50)},
                  .voxel_mm = {between(0.5, 1.5), between(0.5, 1.5), between(0.5, 1.5)},
                  .center_mm = {between(-3, 3), between(-3, 3), between(-3, 3)}};
  const Beam beam = seed % 2 == 0 ? Beam::cone : Beam::parallel;
  const double source = beam == Beam::cone ? between(130, 400) : 0;
  const double magnification = beam == Beam::cone ? 2 : 1;
  const CircularGeometry circle{.beam = beam,
                                .source_to_axis_mm = source,
                                .source_to_detector_mm = 2 * source,
                                .pixel_width_mm = magnification * between(0.4, 2),
                                .pixel_height_mm = magnification * between(0.4, 2),
                                .angles_deg = even_angles(count(3, 17), between(0, 1) < 0.5 ? 0 : between(0, 360), 45),
                                .roll_deg = seed / 2 % 3 == 1 ? between(-20, 20) : 0};
  Scan scan = make_scan(circle, count(20, 100), count(8, 60));
  for (View& view : scan.views) {
    if (seed / 2 % 6 == 4) view.row_step = view.row_step + between(-0.3, 0.3) * norm(view.row_step) * unit(view.source);
    if (seed / 2 % 3 != 2) continue;
    const double about_x = between(0, 2 * kPi);
    const double about_y = between(0, 2 * kPi);
    view.row_step = view.row_step + between(-0.2, 0.2) * view.column_step + between(-0.1, 0.1) * unit(view.source);
    for (Vec3* vector : {&view.source, &view.detector_center, &view.column_step, &view.row_step})
      *vector = rotated(rotated(*vector, 0, about_x), 1, about_y);
  }
  return {scan, grid};
}

std::vector<float> forward(XrayTransform& transform, std::vector<float> volume) {
  std::vector<float> views(count_of(transform.range()), NAN);
  transform.forward({transform.domain(), host_storage(volume.data())}, {transform.range(), host_storage(views.data())});
  return views;
}

std::vector<float> adjoint(XrayTransform& transform, std::vector<float> views) {
  std::vector<float> volume(count_of(transform.domain()), NAN);
  transform.adjoint({transform.range(), host_storage(views.data())}, {transform.domain(), host_storage(volume.data())});
  return volume;
}

std::vector<float> random_array(std::array<Index, 3> size, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  std::vector<float> values(count_of(size));
  std::generate(values.begin(), values.end(), [&] { return normal(random); });
  return values;
}

double dot_mismatch(XrayTransform& transform, unsigned seed) {
  const std::vector<float> x = random_array(transform.domain(), seed);
  const std::vector<float> y = random_array(transform.range(), seed + 1000);
  const std::vector<float> projected = forward(transform, x);
  // y has a variance of 1, so <A x, y> has a deviation of |A x|.
  return std::abs(dot_of(projected, y) - dot_of(x, adjoint(transform, y))) / std::sqrt(dot_of(projected, projected));
}

double nonlinearity(XrayTransform& transform, float factor) {
  const std::vector<float> x = random_array(transform.domain(), 1);
  const std::vector<float> y = random_array(transform.range(), 2);
  return std::max(relative_rmse(times(forward(transform, times(x, factor)), 1.0 / factor), forward(transform, x)),
                  relative_rmse(times(adjoint(transform, times(y, factor)), 1.0 / factor), adjoint(transform, y)));
}

Solved solve(const Request& request, const std::vector<float>& projections, const OnIteration& on_iteration,
             WorkFolder* folder) {
  const Grid grid = resolve_grid(request);
  const Scan& scan = request.scan;
  Solved solved{.voxels = std::vector<float>(grid.voxels(), NAN)};
  ArraySink sink(solved.voxels.data(), grid);
  solved.solution = iterative(request, ArraySource(projections.data(), {scan.columns, scan.rows, scan.view_count()}),
                              sink, {}, on_iteration, folder);
  return solved;
}

std::vector<float> with_noise(std::vector<float> projections, double photons) {
  count_photons(projections, photons, 1, 0);
  for (float& pixel : projections) pixel = -std::log(std::max(pixel, 0.5F) / static_cast<float>(photons));
  return projections;
}

HugeSetting::HugeSetting()
    : scan(make_scan({.beam = Beam::parallel, .pixel_width_mm = 1, .pixel_height_mm = 1, .angles_deg = {10, 70}}, 2048,
                     2)),
      whole{.size = {2048, 2048, 1026}, .center_mm = {0, 0, -512}},
      top{.size = {2048, 2048, 2}} {}

}  // namespace tomonest::test
