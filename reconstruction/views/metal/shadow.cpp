#include "reconstruction/views/metal/shadow.hpp"

#include <algorithm>

#include "reconstruction/core/parallel.hpp"

namespace tomonest {
namespace {

constexpr int kBrick = MetalMask::kBrick;
/// A ray leaps at most so many bricks at once.
constexpr std::int32_t kFarthest = 12;

Box around(const MetalVoxels::Run& run, Index z, Index margin) {
  return {
      {run.x.begin - margin, run.x.end + margin}, {run.y - margin, run.y + margin + 1}, {z - margin, z + margin + 1}};
}

/// The part of a mask that covers a box of one brick's height. An empty brick is -1.
struct BrickLayer {
  std::vector<std::int32_t> bricks;
  std::vector<std::uint64_t> bits;

  BrickLayer() = default;
  BrickLayer(const MetalVoxels& metal, Index margin, const Box& box) {
    const Index across = ceil_div(box.x.size(), kBrick);
    bricks.assign(across * ceil_div(box.y.size(), kBrick), -1);
    const auto add = [&](const MetalVoxels::Run& run, Index slice) {
      const Box near = around(run, slice, margin) & box;
      for (Index z = near.z.begin; z < near.z.end; ++z) {
        for (Index y = near.y.begin; y < near.y.end; ++y) {
          const Index squared = margin * margin - (y - run.y) * (y - run.y) - (z - slice) * (z - slice);
          if (squared < 0) continue;
          const Range x = around(run, z, static_cast<Index>(std::sqrt(squared))).x & box.x;
          set_row(across, x.shifted(-box.x.begin), y - box.y.begin, z - box.z.begin);
        }
      }
    };
    metal.for_each_run(add, {box.z.begin - margin, box.z.end + margin});
  }

  void set_row(Index across, Range x, Index y, Index z) {
    for (Index cell = x.begin / kBrick; cell * kBrick < x.end; ++cell) {
      std::int32_t& brick = bricks[y / kBrick * across + cell];
      if (brick < 0) {
        brick = static_cast<std::int32_t>(bits.size() / kBrick);
        bits.resize(bits.size() + kBrick);
      }
      const Range own = x.shifted(-cell * kBrick) & Range{0, kBrick};
      bits[Index{brick} * kBrick + z] |= ((std::uint64_t{1} << own.size()) - 1) << (y % kBrick * kBrick + own.begin);
    }
  }
};

/// Where `distances` are 0, they spread along one axis of a box of bricks.
std::vector<std::int32_t> spread_along(int axis, const Box& box, const std::vector<std::int32_t>& distances) {
  const Index stride = axis == 0 ? 1 : axis == 1 ? box.x.size() : box.x.size() * box.y.size();
  const Index layer = box.x.size() * box.y.size();
  std::vector<std::int32_t> spread = distances;
  parallel_for(box.z.size(), [&](Index z) {
    for (Index i = z * layer; i < (z + 1) * layer; ++i) {
      const Index place = i / stride % box[axis].size();
      for (std::int32_t by = 1; by < spread[i]; ++by) {
        if (place >= by) spread[i] = std::min(spread[i], std::max(by, distances[i - by * stride]));
        if (place + by < box[axis].size()) spread[i] = std::min(spread[i], std::max(by, distances[i + by * stride]));
      }
    }
  });
  return spread;
}

}  // namespace

MetalMask::MetalMask(const MetalVoxels& metal, Index margin) : grid(metal.grid()) {
  const Box whole = grid.box();
  Box held{{kMaxSide, 0}, {kMaxSide, 0}, {kMaxSide, 0}};
  metal.for_each_run([&](const MetalVoxels::Run& run, Index z) {
    const Box near = around(run, z, margin) & whole;
    held = {held.x | near.x, held.y | near.y, held.z | near.z};
  });
  is_endless = {held.z.begin == 0, held.z.end == whole.z.end};
  known_slices = static_cast<int>(held.z.size());
  Box cells;
  for (int axis = 0; axis < 3; ++axis) {
    cells[axis] = {0, ceil_div(held[axis].size(), kBrick)};
    grid.size[axis] = cells[axis].size() * kBrick;
    grid.center_mm[axis] = metal.grid().position(axis, static_cast<double>(held[axis].begin) + grid.middle(axis));
  }

  std::vector<BrickLayer> layers(cells.z.size());
  parallel_for(cells.z.size(), [&](Index i) {
    const Range slices = Range{i * kBrick, (i + 1) * kBrick}.shifted(held.z.begin) & held.z;
    layers[i] = BrickLayer(metal, margin, {held.x, held.y, slices});
  });
  for (const BrickLayer& layer : layers) {
    const auto before = static_cast<std::int32_t>(bits.size() / kBrick);
    for (const std::int32_t brick : layer.bricks) bricks.push_back(brick < 0 ? brick : before + brick);
    bits.insert(bits.end(), layer.bits.begin(), layer.bits.end());
  }

  std::vector<std::int32_t> distances(bricks.size());
  std::ranges::transform(bricks, distances.begin(), [](std::int32_t brick) { return brick < 0 ? kFarthest : 0; });
  for (int axis = 0; axis < 3; ++axis) distances = spread_along(axis, cells, distances);
  for (std::size_t i = 0; i < bricks.size(); ++i) bricks[i] = bricks[i] < 0 ? -distances[i] : bricks[i];
}

}  // namespace tomonest
