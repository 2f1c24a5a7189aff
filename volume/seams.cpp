#include "volume/seams.hpp"

#include <algorithm>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/parallel.hpp"

namespace tomonest {
namespace {

/// A sample has at most this many voxels across, and this many of the shared slices.
constexpr Index kSampleSide = 160;
constexpr Index kSampleSlices = 96;
/// The search reaches a third of the shared slices each way, within these bounds.
constexpr Index kLeastReach = 4;
constexpr Index kMostReach = 40;

/// The part's own voxels in `box`, with `bin` x `bin` of a slice joined. Air is 0 in it.
VoxelBlock sample_of(const StackedPart& part, const Box& box, Index bin) {
  const Box whole = part.box();
  const std::shared_ptr<const io::Image> image = part.image();
  VoxelBlock block{.box = {{0, box.x.size() / bin}, {0, box.y.size() / bin}, box.z & whole.z}};
  block.voxels.resize(block.box.count());
  parallel_for(block.box.z.size(), [&](Index i) {
    const Index z = block.box.z.begin + i;
    const Box read{box.x.shifted(-whole.x.begin), box.y.shifted(-whole.y.begin),
                   Range{z, z + 1}.shifted(-whole.z.begin)};
    const std::vector<float> slice = image->values(read);
    for (Index y = 0; y < block.box.y.end * bin; ++y) {
      for (Index x = 0; x < block.box.x.end * bin; ++x)
        block.voxels[block.box.offset(x / bin, y / bin, z)] +=
            (slice[y * box.x.size() + x] - part.air) / static_cast<float>(bin * bin);
    }
  });
  if (!std::all_of(block.voxels.begin(), block.voxels.end(), [](float voxel) { return std::isfinite(voxel); }))
    throw InputError(part.path.string() + " has voxels that are not finite");
  return block;
}

}  // namespace

Box StackedPart::box() const {
  Box box = info.box();
  for (int axis = 0; axis < 3; ++axis) box[axis] = box[axis].shifted(std::llround(place[axis]));
  return box;
}

VoxelBlock StackedPart::at(const Box& wanted) const {
  // The cubic reaches two voxels.
  Box own = wanted;
  for (int axis = 0; axis < 3; ++axis) {
    const Index whole = std::llround(place[axis]);
    const Index reach = place[axis] == static_cast<double>(whole) ? 0 : 2;
    own[axis] = Range{wanted[axis].begin - reach, wanted[axis].end + reach}.shifted(-whole);
  }
  own = own & info.box();
  return moved({.box = own, .voxels = image()->values(own)}, place, wanted);
}

Registration compare_parts(const StackedPart& lower, const StackedPart& upper) {
  Box box = lower.box() & upper.box();
  if (box.empty())
    throw InputError(lower.path.string() + " and " + upper.path.string() +
                     " lie side by side, and not one above the other");
  const Index reach = std::clamp(box.z.size() / 3, kLeastReach, kMostReach);
  const Index spare = std::max<Index>(box.z.size() - kSampleSlices, 0) / 2;
  box.z = {box.z.begin + spare - reach, box.z.end - spare + reach};
  const Index bin = std::min({ceil_div(std::max(box.x.size(), box.y.size()), kSampleSide), box.x.size(), box.y.size()});
  Registration found = register_blocks(sample_of(lower, box, bin), sample_of(upper, box, bin), reach);

  // The samples were taken at the nearest whole places.
  for (int axis = 0; axis < 3; ++axis) {
    const auto rounding = [&](const StackedPart& part) { return std::round(part.place[axis]) - part.place[axis]; };
    found.place[axis] = found.place[axis] * static_cast<double>(axis < 2 ? bin : 1) + rounding(upper) - rounding(lower);
  }
  if (!found.found) found.place.z = 0;
  if (!found.agree) found.place = {};
  return found;
}

}  // namespace tomonest
