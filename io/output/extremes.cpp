#include "io/output/extremes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace {

/// With fewer, a sample shows steps.
constexpr double kFewestGreys = 64;

/// So few voxels at each end are no part of a sample: one in a million, but 8 in any volume that is not tiny.
Index most_outliers(Index voxels) { return std::max(voxels / 1'000'000, std::min<Index>(voxels / 1000, 8)); }

template <class Order>
void keep_first(std::vector<float>& kept, std::size_t count, std::span<const float> voxels, Order order,
                std::mutex& mutex) {
  std::vector<float> own(std::min(count, voxels.size()));
  std::ranges::partial_sort_copy(voxels, own, order);
  const std::scoped_lock lock(mutex);
  const auto added = kept.insert(kept.end(), own.begin(), own.end());
  std::inplace_merge(kept.begin(), added, kept.end(), order);
  kept.resize(std::min(count, kept.size()));
}

}  // namespace

void require_finite(std::span<const float> voxels, PixelType type) {
  if (!is_integer(type) || std::ranges::all_of(voxels, [](float voxel) { return std::isfinite(voxel); })) return;
  throw InputError(fmt::format("the volume has voxels that are NaN or infinite, which {} cannot store", name_of(type)));
}

Extremes::Extremes(Index voxels, PixelType type)
    : count_(most_outliers(voxels) + 1), greys_(std::pow(256.0, bytes_of(type))) {}

void Extremes::add(std::span<const float> voxels) {
  const VoxelRange own = range_of(voxels.data(), std::ssize(voxels));
  std::unique_lock lock(mutex_);
  const bool goes_lower = least_.size() < count_ || own.low < least_.back();
  const bool goes_higher = greatest_.size() < count_ || own.high > greatest_.back();
  lock.unlock();
  if (goes_lower) keep_first(least_, count_, voxels, std::less(), mutex_);
  if (goes_higher) keep_first(greatest_, count_, voxels, std::greater(), mutex_);
}

VoxelRange Extremes::range() const {
  const std::scoped_lock lock(mutex_);
  if (least_.empty()) return {};
  const VoxelRange all{.low = least_.front(), .high = greatest_.front()};
  const VoxelRange others{.low = least_.back(), .high = greatest_.back()};
  const auto span = [](VoxelRange range) { return double{range.high} - range.low; };
  return span(others) > 0 && greys_ * span(others) < kFewestGreys * span(all) ? others : all;
}

}  // namespace tomonest::io
