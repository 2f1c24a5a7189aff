#include "reconstruction/core/tiling.hpp"

#include <algorithm>

#include "reconstruction/projectors/texture/sizes.hpp"
#include "tests/support/properties.hpp"

namespace tomonest::test {
namespace {

TEST(Tiling, BlocksAndTilesCoverEveryVoxelOfSmallSlabsOnce) {
  EXPECT_TRUE(holds(300, [] {
    const CellShape shape = draw(0, 1) == 0 ? kBlock : kTile;
    const auto side = [](Index cell) { return draw(0, 1) == 0 ? draw(1, 9) : draw(1, 2 * cell + 9); };
    const Box box{
        {0, side(shape.x)}, {0, side(shape.y)}, Range{0, side(std::min<Index>(shape.z, 8))}.shifted(draw(0, 130))};
    std::vector<char> visits(box.count());
    const Tiling tiling(box, shape);
    for (Index i = 0; i < tiling.count(); ++i) {
      const Box cell = tiling[i];
      RC_ASSERT(!cell.empty() && (cell & box) == cell);
      for (Index z = cell.z.begin; z < cell.z.end; ++z) {
        for (Index y = cell.y.begin; y < cell.y.end; ++y) {
          for (Index x = cell.x.begin; x < cell.x.end; ++x) ++visits[box.offset(x, y, z)];
        }
      }
    }
    RC_ASSERT(std::count(visits.begin(), visits.end(), 1) == box.count());
  }));
}

/// The number of the cell that must hold a voxel, worked out without Tiling.
Index owner_of(const Box& box, CellShape shape, Index x, Index y, Index z) {
  return (z / shape.z * ceil_div(box.y.end, shape.y) + y / shape.y) * ceil_div(box.x.end, shape.x) + x / shape.x;
}

// If each voxel lies in its owner, and each cell holds only voxels that it owns, then all are covered once.
TEST(Tiling, CellsAndVoxelsOwnEachOtherPastTwoToThe32) {
  EXPECT_TRUE(holds(2000, [] {
    const CellShape shape = draw(0, 1) == 0 ? kBlock : kTile;
    const Box box{{0, draw(1700, kMaxSide)}, {0, draw(1700, kMaxSide)}, {0, draw(1700, kMaxSide)}};
    RC_ASSERT(box.count() > (Index{1} << 32));
    const Tiling tiling(box, shape);
    const auto inside = [](Range range) { return draw(0, 2) == 0 ? range.end - 1 : draw(range.begin, range.end - 1); };
    const Index x = inside(box.x);
    const Index y = inside(box.y);
    const Index z = inside(box.z);
    const Index owner = owner_of(box, shape, x, y, z);
    RC_ASSERT(owner < tiling.count() && tiling[owner].x.contains(x) && tiling[owner].y.contains(y) &&
              tiling[owner].z.contains(z));
    const Index number = inside({0, tiling.count()});
    const Box cell = tiling[number];
    RC_ASSERT((cell & box) == cell && owner_of(box, shape, cell.x.begin, cell.y.begin, cell.z.begin) == number);
    RC_ASSERT(owner_of(box, shape, cell.x.end - 1, cell.y.end - 1, cell.z.end - 1) == number);
  }));
}

TEST(Tiling, AllBlocksOfAVolumePastTwoToThe32AddUpToIt) {
  const Box box{{0, 2049}, {0, 2047}, {0, 1031}};
  for (const CellShape shape : {kBlock, kTile}) {
    const Tiling tiling(box, shape);
    Index voxels = 0;
    for (Index i = 0; i < tiling.count(); ++i) voxels += tiling[i].count();
    EXPECT_EQ(voxels, Index{2049} * 2047 * 1031);
  }
}

TEST(Tiling, SharesOfARangeMeetEndToEnd) {
  EXPECT_TRUE(holds(200, [] {
    const Range range = Range{0, draw(0, 3000)}.shifted(draw(0, 100));
    const Index parts = draw(1, 9);
    Index next = range.begin;
    for (Index part = 0; part < parts; ++part) {
      RC_ASSERT(share_of(range, part, parts).begin == next);
      next = share_of(range, part, parts).end;
    }
    RC_ASSERT(next == range.end);
  }));
}

}  // namespace
}  // namespace tomonest::test
