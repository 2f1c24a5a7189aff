#include "reconstruction/core/parallel.hpp"
#include "reconstruction/geometry/cylinder.hpp"
#include "reconstruction/operators/batched/operators.hpp"
#include "reconstruction/operators/batched/runner.hpp"

namespace tomonest::batched {
namespace {

ColumnRays column_rays(const Scan& scan, const View& view, Index column, const Grid& grid) {
  const auto in_voxels = [&](Vec3 mm) {
    return Triple{static_cast<float>(mm.x / grid.voxel_mm.x), static_cast<float>(mm.y / grid.voxel_mm.y),
                  static_cast<float>(mm.z / grid.voxel_mm.z)};
  };
  const bool is_cone = scan.beam == Beam::cone;
  const Vec3 pixel = bent_pixel(scan, view, static_cast<double>(column), 0.5 * static_cast<double>(scan.rows - 1));
  const Vec3 from = (is_cone ? view.source : pixel) - grid.center_mm;
  const Vec3 direction = is_cone ? pixel - view.source : view.source;
  const double advance = -dot(from, direction) / dot(direction, direction);
  return {.point = in_voxels(from + advance * direction),
          .point_per_row = in_voxels((is_cone ? advance : 1) * view.row_step),
          .direction = in_voxels(direction),
          .direction_per_row = in_voxels(is_cone ? view.row_step : Vec3{}),
          .advance = static_cast<float>(advance)};
}

Rays place_rays(Runner& runner, const Scan& scan, const SystemGeometry& geometry) {
  std::vector<ColumnRays> table(scan.view_count() * scan.columns);
  parallel_for(scan.view_count(), [&](Index view) {
    for (Index column = 0; column < scan.columns; ++column)
      table[view * scan.columns + column] = column_rays(scan, scan.views[view], column, geometry.grid);
  });
  const auto [x, y, z] = geometry.grid.voxel_mm;
  return {.table = runner(table),
          .sizes = Sizes::of(geometry),
          .voxel_mm = {static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)},
          .is_cone = scan.beam == Beam::cone};
}

class CurvedTransform : public Operator {
 public:
  CurvedTransform(const Scan& scan, const SystemGeometry& geometry, const Settings& settings, const Observer& observer)
      : runner_(settings, observer),
        rays_(place_rays(runner_, scan, geometry)),
        maps_(runner_(view_maps(geometry))),
        bends_(runner_(bends_of(scan))) {}

  void to_views(float* volumes, float* views, Call call) override {
    const Sizes& sizes = rays_.sizes;
    const auto work = [&](const std::vector<Output>& own, float* /*scratch*/) {
      runner_.run(ProjectRays{rays_, as_input(own[0]), own[1]}, {sizes.columns, sizes.rows, sizes.views, own[0].count});
    };
    runner_.call({{volumes, sizes.voxels()}, {views, sizes.pixels(), Access::write}}, call.count, {}, call.stream,
                 work);
  }

  void to_volumes(float* views, float* volumes, Call call) override {
    const Sizes& sizes = rays_.sizes;
    const auto work = [&](const std::vector<Output>& own, float* /*scratch*/) {
      runner_.run(GatherCurvedRays{rays_, maps_, bends_, as_input(own[0]), own[1]},
                  {sizes.grid[0], sizes.grid[1], ceil_div(sizes.grid[2], GatherCurvedRays::kSlices), own[0].count});
    };
    runner_.call({{views, sizes.pixels()}, {volumes, sizes.voxels(), Access::write}}, call.count, {}, call.stream,
                 work);
  }

 private:
  Runner runner_;
  Rays rays_;
  const ViewMap* maps_;
  const RebinnedView* bends_;
};

class RayDerivatives : public Derivatives {
 public:
  RayDerivatives(const Scan& scan, const SystemGeometry& geometry, const Settings& settings, const Observer& observer)
      : runner_(settings, observer), rays_(place_rays(runner_, scan, geometry)) {}

  void add_gradient(float* volumes, float* weights, float* gradient, Call call) override {
    const Sizes& sizes = rays_.sizes;
    const auto work = [&](const std::vector<Output>& own, float* /*scratch*/) {
      runner_.run(
          AddGradient{rays_, as_input(own[0]), as_input(own[1]), reinterpret_cast<ColumnNumbers*>(own[2].first)},
          {sizes.columns, sizes.views});
    };
    runner_.call({{volumes, sizes.voxels()}, {weights, sizes.pixels()}, numbers(gradient, Access::update)}, call.count,
                 {}, call.stream, work);
  }

  void project_change(float* volumes, float* change, float* views, Call call) override {
    const Sizes& sizes = rays_.sizes;
    const auto work = [&](const std::vector<Output>& own, float* /*scratch*/) {
      runner_.run(ProjectChange{rays_, as_input(own[0]), reinterpret_cast<const ColumnNumbers*>(own[1].first), own[2]},
                  {sizes.columns, sizes.rows, sizes.views, own[0].count});
    };
    runner_.call({{volumes, sizes.voxels()}, numbers(change, Access::read), {views, sizes.pixels(), Access::write}},
                 call.count, {}, call.stream, work);
  }

 private:
  Operand numbers(float* first, Access access) const {
    return {first, Index{rays_.sizes.views} * rays_.sizes.columns * kColumnNumbers, access, true};
  }

  Runner runner_;
  Rays rays_;
};

}  // namespace

std::unique_ptr<Operator> make_curved_transform(const Scan& scan, const Grid& grid, const Settings& settings,
                                                const Observer& observer) {
  validate(scan);
  flattened(scan);  // which refuses a cylinder that reaches around the source
  return std::make_unique<CurvedTransform>(scan, make_system_geometry(scan, grid), settings, observer);
}

std::unique_ptr<Derivatives> make_derivatives(const Scan& scan, const Grid& grid, const Settings& settings,
                                              const Observer& observer) {
  validate(scan);
  return std::make_unique<RayDerivatives>(scan, make_system_geometry(scan, grid), settings, observer);
}

}  // namespace tomonest::batched
