#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "job/batch/results.hpp"

namespace tomonest {

std::vector<SmallSlice> small_slices_of(const io::Image& volume, Index side) {
  const io::ImageInfo& info = volume.info();
  const auto extent = [&](int axis) { return static_cast<double>(info.size[axis]) * info.spacing_or_one()[axis]; };
  const double longest = std::max({extent(0), extent(1), extent(2)});
  std::array<std::vector<Index>, 3> spread;
  for (int axis = 0; axis < 3; ++axis) {
    const Index pixels = std::max<Index>(std::llround(static_cast<double>(side) * extent(axis) / longest), 1);
    for (Index i = 0; i < pixels; ++i) spread[axis].push_back((2 * i + 1) * info.size[axis] / (2 * pixels));
  }
  std::vector<SmallSlice> slices;
  for (const int normal : {2, 1}) {
    std::array picks = spread;
    picks[normal] = {info.size[normal] / 2};
    slices.push_back({.label = fmt::format("{} = {}", "xyz"[normal], picks[normal][0]),
                      .columns = std::ssize(picks[0]),
                      .rows = std::ssize(picks[3 - normal]),
                      .values = io::sample(volume, picks)});
  }
  return slices;
}

}  // namespace tomonest
