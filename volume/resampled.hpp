#pragma once

#include <array>

#include "io/image/image.hpp"

// An image whose voxels are taken from another as they are read.
namespace tomonest {

/// How another tool's volume maps onto ours.
struct Reorientation {
  /// Our axis i is its axis `axes[i]`, backwards if `flipped[i]`.
  std::array<int, 3> axes{0, 1, 2};
  std::array<bool, 3> flipped{};
  double scale = 1;

  /// As in "x,-z,y".
  static Reorientation parse(std::string_view text);
};

/// `image` as float32, reoriented and scaled.
std::unique_ptr<io::Image> reoriented(std::shared_ptr<const io::Image> image, const Reorientation& how);

/// The means of `region` of `image` over cubes of `binning` voxels a side, as float32. Voxels that fill no whole cube
/// are left out. The result always has a spacing and an origin, which count voxels if the image has none.
std::unique_ptr<io::Image> binned(std::shared_ptr<const io::Image> image, const Box& region, Index binning);

/// With its indices turned and mirrored to run along x, y and z. Each voxel keeps its place. Throws an InputError if
/// the axes are oblique.
std::unique_ptr<io::Image> upright(std::shared_ptr<const io::Image> image);

}  // namespace tomonest
