#include "volume/region.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/text/text_file.hpp"
#include "reconstruction/core/error.hpp"
#include "reconstruction/core/parallel.hpp"

namespace tomonest {
namespace {

/// Of all parts that are at work together.
constexpr Index kMostVoxels = 8 * kMiB;

/// Cells that hold whole grains of both images if those are small enough, and about 4 MiB where there is a choice.
CellShape part_shape(const io::Image& volume, const io::Image& other) {
  CellShape part = shared_grain(volume, other);
  constexpr Index kVoxels = kMiB;
  while (part.count() > kMostVoxels) {
    Index& side = part.z > 1 && part.z >= part.y ? part.z : part.y;
    side = ceil_div(side, 2);
  }
  const auto grow = [&](Index& side, Index size) {
    side *= std::clamp<Index>(kVoxels / part.count(), 1, ceil_div(size, side));
  };
  grow(part.x, volume.info().size[0]);
  grow(part.y, volume.info().size[1]);
  grow(part.z, volume.info().size[2]);
  return part;
}

}  // namespace

Box parse_region(const std::string& text, const Box& whole) {
  if (text.empty()) return whole;
  const std::vector<std::string_view> axes = io::split(text, ',');
  Box region = whole;
  for (int axis = 0; axis < 3; ++axis) {
    const std::vector<std::string_view> ends =
        axes.size() == 3 ? io::split(axes[axis], ':') : std::vector<std::string_view>(3);
    const auto end = [&](std::string_view word, Index otherwise) {
      const double value =
          io::trim(word).empty() ? static_cast<double>(otherwise) : io::parse_number(word).value_or(-1);
      return value >= 0 && value < static_cast<double>(whole[axis].end) && value == std::floor(value)
                 ? static_cast<Index>(value)
                 : -1;
    };
    region[axis] = {end(ends.front(), 0), end(ends.back(), whole[axis].end - 1) + 1};
    if (ends.size() > 2 || region[axis].begin < 0 || region[axis].empty()) {
      throw InputError(fmt::format("--region takes first:last for x, y and z, within 0:{},0:{},0:{}, not '{}'",
                                   whole.x.end - 1, whole.y.end - 1, whole.z.end - 1, text));
    }
  }
  return region;
}

std::string format_region(const Box& region) {
  return fmt::format("{}:{},{}:{},{}:{}", region.x.begin, region.x.end - 1, region.y.begin, region.y.end - 1,
                     region.z.begin, region.z.end - 1);
}

CellShape shared_grain(const io::Image& volume, const io::Image& other) {
  const CellShape a = volume.grain();
  const CellShape b = other.grain();
  return {std::max(a.x, b.x), std::max(a.y, b.y), std::max(a.z, b.z)};
}

Tiling parts_of(const Box& region, const io::Image& volume, const io::Image& other) {
  return {region, part_shape(volume, other)};
}

void for_each_part(const Tiling& parts, const std::function<void(Index)>& use) {
  if (parts.count() == 0) return;
  const Index voxels = std::max(parts.whole_cells().count() / parts.count(), kMiB);
  const Index lanes = std::clamp<Index>(kMostVoxels / voxels, 1, thread_count());
  parallel_lanes(parts.count(), static_cast<int>(lanes), [&](Index part, int /*lane*/) { use(part); });
}

}  // namespace tomonest
