#include "tests/support/material_samples.hpp"

#include <algorithm>

#include "tests/support/dice.hpp"

namespace tomonest::test {
namespace {

constexpr double kLong = 1000;

Shape block() { return {.solid = Solid::box, .radii_mm = {15, 10, kLong}}; }

Shape scaled(Shape shape, double share, double per_mm) {
  shape.radii_mm = share * shape.radii_mm;
  shape.per_mm = per_mm;
  return shape;
}

/// Many thin shells, through which the attenuation changes by `depth` toward the middle.
void grade(Phantom& phantom, double depth, double power) {
  constexpr int kShells = 24;
  const Shape body = phantom[0];
  for (int i = 1; i < kShells; ++i) {
    const double share = 1 - static_cast<double>(i) / kShells;
    const double step = std::pow(share + 1.0 / kShells, power) - std::pow(share, power);
    phantom.push_back(scaled(body, share, depth * step * body.per_mm));
  }
}

/// The body's attenuation is 1, and nothing reaches past it.
void add_material(Dice& dice, Phantom& phantom, double height) {
  const Shape body = phantom[0];
  const double width = std::min(body.radii_mm.x, body.radii_mm.y);
  const auto somewhere = [&] {
    return body.center_mm + rotated({0.65 * width * std::sqrt(dice.between(0, 1)), 0, 0}, 2, dice.between(0, 2 * kPi));
  };
  const int kind = dice.under(5);
  const double more = kind == 0        ? dice.decades(3, 40)
                      : dice.one_in(2) ? dice.decades(0.03, 2)
                                       : -dice.decades(0.03, 0.3);
  for (int i = dice.under(8); kind == 0 && i >= 0; --i) {
    const double across = std::max(dice.between(0.02, 0.08) * width, 0.7);
    phantom.push_back(
        {.solid = Solid::cylinder, .center_mm = somewhere(), .radii_mm = {across, across, kLong}, .per_mm = more});
  }
  for (int i = dice.under(20); kind == 1 && i >= 0; --i) {
    const double size = dice.between(0.05, 0.2) * width;
    phantom.push_back({.center_mm = somewhere() + Vec3{0, 0, dice.between(-1, 1) * height},
                       .radii_mm = {size, size, size},
                       .per_mm = more});
  }
  if (kind == 2) phantom.push_back(scaled(body, dice.between(0.3, 0.95), more));
  if (kind == 3) {
    const double across = dice.between(0.1, 0.3) * width;
    phantom.push_back(
        {.solid = Solid::cylinder, .center_mm = somewhere(), .radii_mm = {across, across, kLong}, .per_mm = more});
  }
  if (kind == 4) {
    phantom.push_back({.solid = Solid::box,
                       .center_mm = body.center_mm,
                       .radii_mm = {0.7 * width, dice.between(0.05, 0.5) * width, kLong},
                       .rotation_deg = {0, 0, dice.between(0, 180)},
                       .per_mm = more});
  }
}

}  // namespace

void embed(Phantom& phantom, Shape shape, Material material, Material inside) {
  for (const auto& [of, sign] : {std::pair{material, 1}, {inside, -1}}) {
    shape.material = of;
    shape.per_mm = sign * attenuation_of(of);
    if (of != Material::air) phantom.push_back(shape);
  }
}

Shape rod_at(double x, double y, double radius) {
  return {.solid = Solid::cylinder, .center_mm = {x, y, 0}, .radii_mm = {radius, radius, kLong}};
}

Phantom bored_block(Material material) {
  Phantom phantom;
  embed(phantom, block(), material);
  for (const Shape& bore : {rod_at(-8, 2, 3.5), rod_at(1, -5, 2.5), rod_at(9, 4, 2.5)})
    embed(phantom, bore, Material::air, material);
  return phantom;
}

Phantom pinned_block(int pins) {
  Phantom phantom;
  embed(phantom, block(), Material::acrylic);
  for (const Vec3 at : kVoids) embed(phantom, rod_at(at.x, at.y, 0.8), Material::air, Material::acrylic);
  for (const Vec3 at : std::span(kPins).first(pins))
    embed(phantom, rod_at(at.x, at.y, 1), at.y < 0 ? Material::copper : Material::iron, Material::acrylic);
  return phantom;
}

Rig random_rig_of_materials(unsigned seed) {
  Dice dice(seed);
  Rig rig{.columns = static_cast<Index>(dice.decades(96, 320)), .rows = static_cast<Index>(dice.decades(4, 32))};
  const auto width = static_cast<double>(rig.columns);
  const bool is_cone = !dice.one_in(3);
  const double source = dice.between(2, 6) * width;
  const double arc = !dice.one_in(4) ? 360 : is_cone ? 215 : 180;
  const auto views = static_cast<Index>(dice.between(180, 400));
  rig.geometry = {.beam = is_cone ? Beam::cone : Beam::parallel,
                  .source_to_axis_mm = source,
                  .source_to_detector_mm = source,
                  .angles_deg = even_angles(views, 0, arc / static_cast<double>(views))};

  const Solid solid = std::array{Solid::cylinder, Solid::box, Solid::ellipsoid}[dice.under(3)];
  const double radius = dice.between(0.25, 0.4) * width / (solid == Solid::box ? std::numbers::sqrt2 : 1);
  rig.phantom = {{.solid = solid,
                  .center_mm = {dice.one_in(2) ? 0 : dice.between(0, 0.05) * width, 0, 0},
                  .radii_mm = {radius, dice.one_in(3) ? radius : dice.between(0.4, 1) * radius,
                               solid == Solid::ellipsoid ? radius : 100 * kLong},
                  .rotation_deg = {0, 0, dice.between(0, 180)},
                  .per_mm = 1}};
  const bool is_graded = seed % 3 == 0;
  if (is_graded) grade(rig.phantom, (dice.one_in(4) ? 1 : -1) * dice.decades(0.04, 0.4), dice.decades(1, 5));
  for (int i = dice.under(3) + (is_graded ? 0 : 1); i > 0; --i)
    add_material(dice, rig.phantom, static_cast<double>(rig.rows) / 2);

  const double thickest = dice.decades(0.5, 6);
  const double peak = std::ranges::max(rig.projections(1));
  for (Shape& shape : rig.phantom) shape.per_mm *= thickest / peak;
  return rig;
}

}  // namespace tomonest::test
