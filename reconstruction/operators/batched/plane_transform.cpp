#include "reconstruction/core/parallel.hpp"
#include "reconstruction/geometry/cylinder.hpp"
#include "reconstruction/operators/batched/operators.hpp"
#include "reconstruction/operators/batched/runner.hpp"

namespace tomonest::batched {
namespace {

PlaneRay plane_ray(Vec3 point_mm, Vec3 direction_mm, const Grid& grid) {
  const Vec3 from_origin = point_mm - grid.origin();
  const Vec3 point{from_origin.x / grid.voxel_mm.x, from_origin.y / grid.voxel_mm.y};
  const Vec3 direction{direction_mm.x / grid.voxel_mm.x, direction_mm.y / grid.voxel_mm.y};
  const int axis = std::abs(direction.y) > std::abs(direction.x) ? 1 : 0;
  const double slope = direction[1 - axis] / direction[axis];
  PlaneRay ray{.start = static_cast<float>(point[1 - axis] - point[axis] * slope),
               .slope = static_cast<float>(slope),
               .step_mm = static_cast<float>((axis == 1 ? -1 : 1) * norm(direction_mm) / std::abs(direction[axis]))};

  // The kernel checks no bounds, so its own crossings decide. They only rise or only fall.
  const auto first_line_past = [&](const auto& is_past) {
    Range lines{0, grid.size[axis]};
    while (!lines.empty()) {
      const Index line = lines.begin + lines.size() / 2;
      lines = is_past(ray.crossing(static_cast<float>(line))) ? Range{lines.begin, line} : Range{line + 1, lines.end};
    }
    return static_cast<std::int16_t>(lines.begin);
  };
  const auto width = static_cast<float>(grid.size[1 - axis]);
  const bool rises = ray.slope >= 0;
  ray.first = first_line_past([&](float crossing) { return rises ? crossing > -1 : crossing < width; });
  ray.end = first_line_past([&](float crossing) { return rises ? crossing >= width : crossing <= -1; });
  return ray;
}

std::vector<PlaneRay> plane_rays(const Scan& scan, const Grid& grid) {
  std::vector<PlaneRay> rays(scan.view_count() * scan.columns);
  parallel_for(scan.view_count(), [&](Index number) {
    const View& view = scan.views[number];
    for (Index column = 0; column < scan.columns; ++column) {
      const Vec3 pixel = bent_pixel(scan, view, static_cast<double>(column), 0);
      rays[number * scan.columns + column] =
          plane_ray(pixel, scan.beam == Beam::cone ? pixel - view.source : view.source, grid);
    }
  });
  return rays;
}

class PlaneTransform : public Operator {
 public:
  PlaneTransform(const Scan& scan, const Grid& grid, const Settings& settings, const Observer& observer)
      : runner_(settings, observer) {
    const SystemGeometry geometry = make_system_geometry(scan, grid);
    sizes_ = Sizes::of(geometry);
    rays_ = runner_(plane_rays(scan, grid));
    maps_ = runner_(view_maps(geometry));
    bends_ = runner_(bends_of(scan));
  }

  void to_views(float* images, float* sinograms, Call call) override {
    const Lines shape{.width = sizes_.grid[0], .height = sizes_.grid[1]};
    const auto work = [&](const std::vector<Output>& own, float* scratch) {
      const Lines lines{reinterpret_cast<Members*>(scratch), shape.width, shape.height};
      const Index groups = groups_of(own[0].count);
      runner_.run(CopyToLines{as_input(own[0]), lines}, {lines.longest() + 2, lines.longest(), 2, groups});
      run_in_bundles<ProjectLines, 2>({sizes_.columns, sizes_.views, 1, groups}, lines, rays_, sizes_.columns, own[1]);
    };
    runner_.call({{images, sizes_.voxels()}, {sinograms, sizes_.pixels(), Access::write}}, call.count,
                 {shape.group_size(), Members::kCount}, call.stream, work);
  }

  void to_volumes(float* sinograms, float* images, Call call) override {
    const auto work = [&](const std::vector<Output>& own, float* scratch) {
      auto* copy = reinterpret_cast<Members*>(scratch);
      const Index groups = groups_of(own[0].count);
      runner_.run(CopySinograms{as_input(own[0]), rays_, sizes_.columns, copy},
                  {sizes_.columns, sizes_.views, 1, groups});
      run_in_bundles<GatherRays, 4>({ceil_div(sizes_.grid[0], 2), ceil_div(sizes_.grid[1], 2), 1, groups}, copy, rays_,
                                    maps_, bends_, sizes_, own[1]);
    };
    runner_.call({{sinograms, sizes_.pixels()}, {images, sizes_.voxels(), Access::write}}, call.count,
                 {sizes_.pixels(), Members::kCount}, call.stream, work);
  }

 private:
  /// A thread takes as many groups as divide their count, up to `kMost`.
  template <template <int> class Kind, int kMost, class... Parts>
  void run_in_bundles(Extent extent, const Parts&... parts) const {
    if constexpr (kMost > 1) {
      if (extent.groups % kMost != 0) return run_in_bundles<Kind, kMost / 2>(extent, parts...);
    }
    extent.groups /= kMost;
    runner_.run(Kind<kMost>{parts...}, extent);
  }

  Runner runner_;
  Sizes sizes_;
  const PlaneRay* rays_ = nullptr;
  const ViewMap* maps_ = nullptr;
  const RebinnedView* bends_ = nullptr;
};

}  // namespace

std::unique_ptr<Operator> make_plane_transform(const Scan& scan, const Grid& grid, const Settings& settings,
                                               const Observer& observer) {
  validate(scan);
  flattened(scan);  // which refuses a cylinder that reaches around the source
  return std::make_unique<PlaneTransform>(scan, grid, settings, observer);
}

}  // namespace tomonest::batched
