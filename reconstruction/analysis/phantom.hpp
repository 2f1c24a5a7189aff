#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "reconstruction/analysis/materials.hpp"
#include "reconstruction/geometry/grid.hpp"
#include "reconstruction/geometry/scan.hpp"

namespace tomonest {

enum class Solid { ellipsoid, cylinder, box };
constexpr auto names_of(Solid) { return std::array{"ellipsoid", "cylinder", "box"}; }

/// A solid of uniform attenuation. Where shapes overlap, they add.
struct Shape {
  Solid solid = Solid::ellipsoid;
  Vec3 center_mm;
  /// Half-axes. A cylinder's third is half its height, and a box's are half its sides.
  Vec3 radii_mm;
  /// Turns about x, then y, then z.
  Vec3 rotation_deg;
  double per_mm = 0;
  /// Under a tube, `per_mm` holds at `kReferenceKev`, and changes with the energy as this material's does.
  Material material = Material::water;
};

using Phantom = std::vector<Shape>;

/// One view's exact line integrals, each pixel the mean of `samples` x `samples` rays. `out` takes rows x columns.
void project(const Phantom& phantom, const Scan& scan, Index view, int samples, float* out);

/// The same under a tube: minus the logarithm of the share of the signal that is left.
void project(const Phantom& phantom, const Tube& tube, const Scan& scan, Index view, int samples, float* out);

/// The mean attenuation in each voxel of `box`: exact along x, and from `samples` x `samples` lines across it.
void voxelize(const Phantom& phantom, const Grid& grid, const Box& box, int samples, float* out);

/// Replaces line integrals by photon counts with Poisson noise. Each view has a random sequence of its own.
void count_photons(std::span<float> view, double photons_in_air, std::uint64_t seed, Index view_number);

}  // namespace tomonest
