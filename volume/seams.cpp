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

/// A cone's mask narrows toward a volume's ends. This finds the slices that it has left of each column along z, and
/// repeats their first and last beyond them. `masked` counts the part's masked voxels in each of the block's.
void continue_past_mask(VoxelBlock& block, const std::vector<Index>& masked) {
  const Box& box = block.box;
  const Index slice = box.x.size() * box.y.size();
  for (Index column = 0; column < slice; ++column) {
    const auto place = [&](Index z) { return column + (z - box.z.begin) * slice; };
    Index fewest = masked[column];
    for (Index z = box.z.begin; z < box.z.end; ++z) fewest = std::min(fewest, masked[place(z)]);
    Range& seen = block.seen.emplace_back(box.z);
    while (masked[place(seen.begin)] > fewest) ++seen.begin;
    while (masked[place(seen.end - 1)] > fewest) --seen.end;
    for (Index z = box.z.begin; z < box.z.end; ++z)
      block.voxels[place(z)] = block.voxels[place(std::clamp(z, seen.begin, seen.end - 1))];
  }
}

void require_finite(const VoxelBlock& block, const StackedPart& part) {
  if (!std::ranges::all_of(block.voxels, [](float voxel) { return std::isfinite(voxel); }))
    throw InputError(part.path.string() + " has voxels that are not finite, such as NaN");
}

/// The part's own voxels in `box`, with `bin` x `bin` of a slice joined. Air is 0 in it.
VoxelBlock sample_of(const StackedPart& part, const Box& box, Index bin) {
  const Box whole = part.box();
  const std::shared_ptr<const io::Image> image = part.image();
  VoxelBlock block{.box = {{0, box.x.size() / bin}, {0, box.y.size() / bin}, box.z & whole.z}};
  block.voxels.resize(block.box.count());
  std::vector<Index> masked(block.voxels.size());
  parallel_for(block.box.z.size(), [&](Index i) {
    const Index z = block.box.z.begin + i;
    const Box read{box.x.shifted(-whole.x.begin), box.y.shifted(-whole.y.begin),
                   Range{z, z + 1}.shifted(-whole.z.begin)};
    const std::vector<float> slice = image->values(read);
    for (Index y = 0; y < block.box.y.end * bin; ++y) {
      for (Index x = 0; x < block.box.x.end * bin; ++x) {
        const float value = slice[y * box.x.size() + x];
        const Index at = block.box.offset(x / bin, y / bin, z);
        block.voxels[at] += (value - part.air) / static_cast<float>(bin * bin);
        masked[at] += part.is_masked(value) ? 1 : 0;
      }
    }
  });
  require_finite(block, part);
  continue_past_mask(block, masked);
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
  VoxelBlock block{.box = own, .voxels = image()->values(own)};
  require_finite(block, *this);
  std::ranges::replace_if(
      block.voxels, [&](float value) { return is_masked(value); }, NAN);
  return moved(block, place, wanted);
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
