#pragma once

#include <cstdint>

#include "reconstruction/operators/batched/members.hpp"

// Copies of images and of sinograms in which the members of a group lie side by side, and the rays that read them.
namespace tomonest::batched {

/// It steps from line to line of voxels, along x or along y, and crosses line i at the voxel `start` + i `slope`.
struct alignas(16) PlaneRay {
  float start = 0, slope = 0;
  /// The length of a step. It is negative if the ray steps along y.
  float step_mm = 0;
  /// The lines at which it is less than one voxel from the grid.
  std::int16_t first = 0, end = 0;

  TOMONEST_HOST_DEVICE bool steps_along_y() const { return step_mm < 0; }
  TOMONEST_HOST_DEVICE float crossing(float line) const { return fmaf(line, slope, start); }
};

/// For each group: its lines of one x, and then those of one y. Each has a zero at both ends.
struct Lines {
  Members* first = nullptr;
  int width = 0, height = 0;

  constexpr Index group_size() const { return Index{width} * (height + 2) + Index{height} * (width + 2); }
  constexpr int longest() const { return std::max(width, height); }
  constexpr int pitch(bool of_one_y) const { return (of_one_y ? width : height) + 2; }
  /// Voxel 0 of a line.
  constexpr Members* line(Index group, bool of_one_y, Index number) const {
    return first + group * group_size() + (of_one_y ? Index{width} * (height + 2) : 0) + number * pitch(of_one_y) + 1;
  }
};

/// Over a line's voxels and its two zeros, the lines, and the two kinds of lines.
struct CopyToLines {
  static constexpr BlockShape kBlock{16, 16};
  Input images;
  Lines lines;

  TOMONEST_HOST_DEVICE void operator()(Place at) const {
    const bool of_one_y = at.k == 1;
    const int length = lines.pitch(of_one_y) - 2;
    const int voxel = at.i - 1;
    if (voxel > length || at.j >= (of_one_y ? lines.height : lines.width)) return;
    const Index element = of_one_y ? at.j * lines.width + voxel : Index{voxel} * lines.width + at.j;
    lines.line(at.group, of_one_y, at.j)[voxel] =
        voxel >= 0 && voxel < length ? images.load(at.group, element) : Members{};
  }
};

/// Over columns and views.
struct CopySinograms {
  static constexpr BlockShape kBlock{64, 4};
  Input sinograms;
  /// Unless it is null, each pixel is multiplied by the length of its ray's step.
  const PlaneRay* rays;
  int columns;
  Members* copy;

  TOMONEST_HOST_DEVICE void operator()(Place at) const {
    const Index pixel = at.j * columns + at.i;
    Members values;
    values.add(rays != nullptr ? fabsf(rays[pixel].step_mm) : 1, sinograms.load(at.group, pixel));
    copy[at.group * sinograms.floats + pixel] = values;
  }
};

}  // namespace tomonest::batched
