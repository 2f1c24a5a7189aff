#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define TOMONEST_HOST_DEVICE __host__ __device__
#else
#define TOMONEST_HOST_DEVICE
#endif

namespace tomonest {

using Index = std::int64_t;

inline constexpr Index kMiB = Index{1} << 20;
inline constexpr Index kGiB = Index{1} << 30;
inline constexpr Index kFloatBytes = sizeof(float);

/// The most pixels or voxels along one side, and the most views.
inline constexpr Index kMaxSide = 32767;
inline constexpr Index kMaxViews = 1'000'000;

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index step) { return ceil_div(value, step) * step; }

/// The half-open interval [begin, end).
struct Range {
  Index begin = 0;
  Index end = 0;

  constexpr Index size() const { return end - begin; }
  constexpr bool empty() const { return end <= begin; }
  constexpr bool contains(Index i) const { return i >= begin && i < end; }
  constexpr Range shifted(Index by) const { return {begin + by, end + by}; }
  constexpr Range operator&(Range other) const {
    return {begin > other.begin ? begin : other.begin, end < other.end ? end : other.end};
  }
  /// The shortest range that holds both.
  constexpr Range operator|(Range other) const {
    return {begin < other.begin ? begin : other.begin, end > other.end ? end : other.end};
  }
  constexpr bool operator==(const Range&) const = default;
};

/// A box of voxels, or of pixels in a stack (x: columns, y: rows, z: frames).
struct Box {
  Range x, y, z;

  constexpr bool empty() const { return x.empty() || y.empty() || z.empty(); }
  constexpr Index count() const { return empty() ? 0 : x.size() * y.size() * z.size(); }
  constexpr Range& operator[](int axis) { return axis == 0 ? x : axis == 1 ? y : z; }
  constexpr Range operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  constexpr Box operator&(const Box& other) const { return {x & other.x, y & other.y, z & other.z}; }
  /// Where voxel (i, j, k) lies in a dense array of this box, x fastest.
  constexpr Index offset(Index i, Index j, Index k) const {
    return ((k - z.begin) * y.size() + (j - y.begin)) * x.size() + (i - x.begin);
  }
  constexpr bool operator==(const Box&) const = default;
};

}  // namespace tomonest
