#include <algorithm>
#include <array>
#include <cmath>

#include "reconstruction/projectors/cpu/joseph.hpp"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reconstruction/projectors/cpu/joseph_brick.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "reconstruction/projectors/cpu/sampling.hpp"

HWY_BEFORE_NAMESPACE();
namespace tomonest::cpu::HWY_NAMESPACE {

constexpr int kMostLanes = 16;
using Mask = hn::Mask<Floats>;

/// The columns and rows whose rays may sample the box.
Box pixels_near(const RayGeometry& geometry, const Box& box, Index view) {
  const SystemGeometry& system = geometry.system;
  const DetectorFromVoxel& image = system.views[view];
  const Box detector{{0, system.columns}, {0, system.rows}, {view, view + 1}};
  Box near{{kMaxSide, 0}, {kMaxSide, 0}, detector.z};
  for (int corner = 0; corner < 8; ++corner) {
    Vec3 place;
    for (int axis = 0; axis < 3; ++axis) {
      const Index voxel = (corner >> axis & 1) == 0 ? box[axis].begin - 1 : box[axis].end;
      place[axis] = static_cast<double>(voxel) - system.grid.middle(axis);
    }
    const double depth = image.depth.at(place);
    if (!(depth > 0)) return detector;
    const auto include = [&](Range& range, const VoxelPlane& plane) {
      const auto pixel = static_cast<Index>(std::ceil(std::clamp<double>(plane.at(place) / depth, 0, kMaxSide)));
      range = {std::min(range.begin, pixel), std::max(range.end, pixel)};
    };
    include(near.x, image.column);
    include(near.y, image.row);
  }
  return near & detector;
}

/// Neighbouring rays of one detector row, one in each lane.
struct Rays {
  F columns, row;

  HWY_INLINE F at(const OverPixels& plane) const {
    const Floats floats;
    const F in_origin_row = hn::MulAdd(columns, hn::Set(floats, plane.per_column), hn::Set(floats, plane.at_origin));
    return hn::MulAdd(row, hn::Set(floats, plane.per_row), in_origin_row);
  }
};

/// Where the rays cross one plane: the first of the four voxels around each, and the shares of the next ones.
struct Crossings {
  I first;
  F near_share, far_share;
  /// To the next voxel along each of the plane's axes.
  int near_step, far_step;
};

/// Calls use(Crossings) for each plane of `axis` at which one of the `active` rays may be within the brick.
template <class Use>
HWY_INLINE void cross_planes(const RayBundle& bundle, const Rays& rays, Mask active, int axis, const Grid& grid,
                             const Box& brick, const Use& use) {
  const Floats floats;
  const Ints ints;
  const auto all = [&](auto value) HWY_ATTR { return hn::Set(floats, static_cast<float>(value)); };
  const Box padded = PaddedBrick::padded(brick);
  const std::array steps{1, static_cast<int>(padded.x.size()), static_cast<int>(padded.x.size() * padded.y.size())};
  const Range planes = brick[axis].shifted(-grid.size[axis] / 2);
  const F inverse = hn::IfThenElseZero(active, hn::Div(all(1), rays.at(bundle.direction[axis])));

  struct Path {
    F start, slope, end;
  };
  F enters = all(planes.begin);
  F leaves = all(planes.end - 1);
  const auto path_along = [&](int which) HWY_ATTR {
    const int across = axis_across(axis, which);
    const Crossing& crossing = bundle.crossings[axis][which];
    const Path path{
        .start = hn::MulAdd(rays.at(crossing.offset), inverse, all(grid.size[across] / 2 - padded[across].begin)),
        .slope = hn::Mul(rays.at(crossing.slope), inverse),
        .end = all(brick[across].size() + 1)};
    const F per_voxel = hn::Div(all(1), hn::CopySign(hn::Max(hn::Abs(path.slope), all(1e-20)), path.slope));
    const F at_start = hn::Mul(hn::Neg(path.start), per_voxel);
    const F at_end = hn::Mul(hn::Sub(path.end, path.start), per_voxel);
    enters = hn::Max(enters, hn::Min(at_start, at_end));
    leaves = hn::Min(leaves, hn::Max(at_start, at_end));
    return path;
  };
  const Path near = path_along(0);
  const Path far = path_along(1);
  enters = hn::Floor(enters);
  leaves = hn::Ceil(leaves);
  const Mask meets = hn::And(active, hn::Le(enters, leaves));
  if (hn::AllFalse(floats, meets)) return;
  const float first = hn::GetLane(hn::MinOfLanes(floats, hn::IfThenElse(meets, enters, all(planes.end))));
  const float last = hn::GetLane(hn::MaxOfLanes(floats, hn::IfThenElse(meets, leaves, all(planes.begin))));

  const int near_step = steps[axis_across(axis, 0)];
  const int far_step = steps[axis_across(axis, 1)];
  for (auto plane = static_cast<Index>(first); plane <= static_cast<Index>(last); ++plane) {
    const auto place = [&](const Path& path) HWY_ATTR {
      return hn::Min(hn::Max(hn::MulAdd(all(plane), path.slope, path.start), all(0)), path.end);
    };
    const F near_place = place(near);
    const F far_place = place(far);
    const F near_voxel = hn::Floor(near_place);
    const F far_voxel = hn::Floor(far_place);
    const F in_plane = hn::MulAdd(near_voxel, all(near_step), all((plane - planes.begin + 1) * steps[axis]));
    use(Crossings{.first = hn::ConvertTo(ints, hn::MulAdd(far_voxel, all(far_step), in_plane)),
                  .near_share = hn::Sub(near_place, near_voxel),
                  .far_share = hn::Sub(far_place, far_voxel),
                  .near_step = near_step,
                  .far_step = far_step});
  }
}

/// Calls use(pixels, count, lengths, cross) for each group of rays that step along the same axis. A length is that of a
/// step in mm, or zero in a lane that is not of the group. cross(f) calls f(Crossings) for each plane.
template <class Use>
HWY_INLINE void follow_rays(const RayGeometry& geometry, const Box& brick, const Band& band, Index view, Range columns,
                            const Use& use) {
  const Floats floats;
  const auto lanes = static_cast<Index>(hn::Lanes(floats));
  const RayBundle& bundle = geometry.bundles[view];
  const Box near = pixels_near(geometry, brick, view) & Box{columns, band.rows, band.views};
  const auto squared_mm = [&](F voxels, int axis) HWY_ATTR {
    const F mm = hn::Mul(voxels, hn::Set(floats, static_cast<float>(geometry.grid().voxel_mm[axis])));
    return hn::Mul(mm, mm);
  };
  for (Index column = near.x.begin; column < near.x.end; column += lanes) {
    const auto count = static_cast<std::size_t>(std::min(lanes, near.x.end - column));
    for (Index row = near.y.begin; row < near.y.end; ++row) {
      const Rays rays{.columns = hn::Iota(floats, static_cast<float>(column - bundle.origin_column)),
                      .row = hn::Set(floats, static_cast<float>(row - bundle.origin_row))};
      const F x = hn::Abs(rays.at(bundle.direction[0]));
      const F y = hn::Abs(rays.at(bundle.direction[1]));
      const F z = hn::Abs(rays.at(bundle.direction[2]));
      const F fastest = hn::Max(x, hn::Max(y, z));
      const F lengths =
          hn::Div(hn::Sqrt(hn::Add(squared_mm(x, 0), hn::Add(squared_mm(y, 1), squared_mm(z, 2)))), fastest);
      float* pixels = band.row(view, row, geometry.system.columns) + column;
      Mask left = hn::FirstN(floats, count);
      for (int axis = 0; axis < 3 && !hn::AllFalse(floats, left); ++axis) {
        const Mask active = hn::And(left, hn::Eq(hn::Abs(rays.at(bundle.direction[axis])), fastest));
        if (hn::AllFalse(floats, active)) continue;
        left = hn::AndNot(active, left);
        use(pixels, count, hn::IfThenElseZero(active, lengths), [&](const auto& visit) HWY_ATTR {
          cross_planes(bundle, rays, active, axis, geometry.grid(), brick, visit);
        });
      }
    }
  }
}

HWY_FLATTEN void project(const RayGeometry& geometry, const PaddedBrick& brick, const Band& band, Index view,
                         Range columns) {
  const Floats floats;
  const auto add_to = [&](float* pixels, std::size_t count, F lengths, const auto& cross) HWY_ATTR {
    F sums = hn::Zero(floats);
    cross([&](const Crossings& at) HWY_ATTR {
      const auto along = [&](const float* voxels) HWY_ATTR {
        return lerp(hn::GatherIndex(floats, voxels, at.first), hn::GatherIndex(floats, voxels + at.near_step, at.first),
                    at.near_share);
      };
      sums = hn::Add(sums, lerp(along(brick.floats), along(brick.floats + at.far_step), at.far_share));
    });
    std::array<float, kMostLanes> added{};
    hn::StoreU(hn::IfThenZeroElse(hn::Eq(lengths, hn::Zero(floats)), hn::Mul(sums, lengths)), floats, added.data());
    for (std::size_t lane = 0; lane < count; ++lane) pixels[lane] += added[lane];
  };
  follow_rays(geometry, brick.box, band, view, columns, add_to);
}

HWY_FLATTEN void spread(const RayGeometry& geometry, const PaddedBrick& brick, const Band& band, Index view) {
  const Floats floats;
  const Ints ints;
  const auto take_from = [&](const float* pixels, std::size_t count, F lengths, const auto& cross) HWY_ATTR {
    std::array<float, kMostLanes> given{};
    std::copy_n(pixels, count, given.begin());
    const F values = hn::Mul(hn::LoadU(floats, given.data()), lengths);
    if (hn::AllTrue(floats, hn::Eq(values, hn::Zero(floats)))) return;
    cross([&](const Crossings& at) HWY_ATTR {
      std::array<int, kMostLanes> firsts;                    // NOLINT(*-member-init): the next line fills it
      std::array<std::array<float, kMostLanes>, 4> corners;  // NOLINT(*-member-init)
      hn::StoreU(at.first, ints, firsts.data());
      const auto share_out = [&](F value, int corner) HWY_ATTR {
        const F next = hn::Mul(value, at.near_share);
        hn::StoreU(hn::Sub(value, next), floats, corners[corner].data());
        hn::StoreU(next, floats, corners[corner + 1].data());
      };
      const F far = hn::Mul(values, at.far_share);
      share_out(hn::Sub(values, far), 0);
      share_out(far, 2);
      // A corner at a time, because neighbouring rays share voxels, and an addition would wait for the one before.
      const std::array offsets{0, at.near_step, at.far_step, at.near_step + at.far_step};
      for (const int corner : {0, 2, 1, 3}) {
        float* voxels = brick.floats + offsets[corner];
        for (std::size_t lane = 0; lane < count; ++lane) voxels[firsts[lane]] += corners[corner][lane];
      }
    });
  };
  follow_rays(geometry, brick.box, band, view, {0, geometry.system.columns}, take_from);
}

}  // namespace tomonest::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tomonest::cpu {

HWY_EXPORT(project);
HWY_EXPORT(spread);

void project_brick(const RayGeometry& geometry, const PaddedBrick& brick, const Band& band, Index view, Range columns) {
  HWY_DYNAMIC_DISPATCH(project)(geometry, brick, band, view, columns);
}

void spread_over_brick(const RayGeometry& geometry, const PaddedBrick& brick, const Band& band, Index view) {
  HWY_DYNAMIC_DISPATCH(spread)(geometry, brick, band, view);
}

}  // namespace tomonest::cpu
#endif
