#pragma once

#include "tests/support/scenes.hpp"

namespace tomonest::test {

/// Adds a shape of a material, in place of the one that it lies in.
void embed(Phantom& phantom, Shape shape, Material material, Material inside = Material::air);

/// A long rod along the axis.
Shape rod_at(double x, double y, double radius);

/// A long block of 30 x 20 mm with three bores.
Phantom bored_block(Material material);

/// A block of acrylic of that size, with up to six pins of iron and copper, and `kVoids`.
Phantom pinned_block(int pins);
inline constexpr std::array kVoids{Vec3{-4, -4.5, 0}, Vec3{2.6, 4.5, 0}, Vec3{0, 0, 0}};
inline constexpr std::array kPins{Vec3{-8, -4.5, 0}, Vec3{0, -4.5, 0}, Vec3{0, 4.5, 0},
                                  Vec3{8, -4.5, 0},  Vec3{-8, 4.5, 0}, Vec3{8, 4.5, 0}};

/// A scan at one energy, of two to four materials: inclusions, pins, shells and layers. Every third sample is
/// graded, and most of those are lighter inside, as hardening would make them.
Rig random_rig_of_materials(unsigned seed);

}  // namespace tomonest::test
