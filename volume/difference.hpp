#pragma once

#include <array>
#include <functional>

#include "io/image/image.hpp"
#include "reconstruction/core/statistics.hpp"

namespace tomonest {

/// Throws an InputError if the sizes differ, or, with `geometry`, if both say where their voxels are and disagree.
void require_same_grid(const io::ImageInfo& volume, const io::ImageInfo& reference, bool geometry);

/// `volume` minus `reference`, in the place and the unit of the first. Throws if their sizes differ.
std::unique_ptr<io::Image> difference_of(std::shared_ptr<const io::Image> volume,
                                         std::shared_ptr<const io::Image> reference);

using Reducer = std::function<Statistics(const float* values, const float* reference, Index count)>;

/// Reads a part at a time, so the volumes may be larger than memory. `largest_at` counts in the whole volume.
Statistics compare_images(const io::Image& volume, const io::Image& reference, const Box& region,
                          const Reducer& reduce = statistics);

/// The voxel at an offset in a volume.
inline std::array<Index, 3> voxel_at(const Box& box, Index offset) {
  return {box.x.begin + offset % box.x.size(), box.y.begin + offset / box.x.size() % box.y.size(),
          box.z.begin + offset / box.x.size() / box.y.size()};
}

}  // namespace tomonest
