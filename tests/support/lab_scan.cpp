#include "tests/support/lab_scan.hpp"

#include <algorithm>

#include "reconstruction/core/parallel.hpp"
#include "reconstruction/views/correction/reference_frames.hpp"
#include "tests/support/dice.hpp"
#include "tests/support/material_samples.hpp"

namespace tomonest::test {
namespace {

std::vector<double> random_angles(Dice& dice, bool cone, bool half_fan, double fan_deg) {
  const auto views = static_cast<Index>(dice.decades(60, 400));
  const double least = half_fan ? 360 : cone ? 180 + fan_deg + dice.between(0, 20) : 180;
  const int kind = dice.under(8);
  const double arc = kind < 3 ? least : kind == 3 ? 720 : 360;
  const double steps = static_cast<double>(dice.one_in(4) ? views - 1 : views);
  std::vector<double> angles = even_angles(views, dice.between(0, 360), (dice.one_in(2) ? arc : -arc) / steps);
  for (Index i = 0; kind == 4 && i < views; ++i)
    angles[i] = std::fmod(static_cast<double>(i) * least * (std::numbers::phi - 1), least);
  return angles;
}

/// The body's longest path has a line integral of about `thickness`.
Phantom random_sample(Dice& dice, double radius, double height, double thickness) {
  const double per_mm = thickness / (2 * radius);
  const double off = dice.one_in(3) ? 0 : dice.between(0, 0.3) * radius;
  const bool round = dice.one_in(2);
  Phantom phantom{{.solid = dice.one_in(4) ? Solid::ellipsoid : Solid::cylinder,
                   .center_mm = {off, 0, 0},
                   .radii_mm = {radius, round ? radius : dice.between(0.4, 1) * radius, dice.decades(0.7, 20) * height},
                   .rotation_deg = {dice.one_in(3) ? dice.between(-10, 10) : 0, 0, dice.between(0, 180)},
                   .per_mm = per_mm}};
  for (int i = static_cast<int>(dice.decades(1, 30)) - 1; i > 0; --i) {
    const double size = dice.decades(0.04, 0.25) * radius;
    const bool foil = dice.one_in(8);
    phantom.push_back({.solid = Solid::ellipsoid,
                       .center_mm = {off + dice.between(-0.4, 0.4) * radius, dice.between(-0.3, 0.3) * radius,
                                     dice.between(-0.8, 0.8) * height},
                       .radii_mm = foil ? Vec3{0.4 * radius, 0.5, height} : Vec3{size, size, size},
                       .rotation_deg = {0, 0, dice.between(0, 180)},
                       .per_mm = dice.between(0.2, 2) * per_mm});
  }
  return phantom;
}

/// Adds what looks like a detector's fault: it is thin, and hardly moves as it turns. Lengths are in pixels.
void add_thin_parts(Dice& dice, Phantom& phantom, double radius, double height, double field) {
  const double per_mm = phantom[0].per_mm;
  const auto near_axis = [&] {
    const double off = dice.one_in(3) ? 0 : dice.decades(0.2, 0.4 * radius);
    return rotated({off, 0, 0}, 2, dice.between(0, 2 * kPi));
  };
  const auto rod = [&](Vec3 at, double across, double along, double value) {
    phantom.push_back(
        {.solid = Solid::cylinder, .center_mm = at, .radii_mm = {across, across, along}, .per_mm = value});
  };
  const int kind = dice.under(6);
  if (kind == 0 || dice.one_in(4)) phantom.clear();
  const Vec3 centre = near_axis();
  if (kind == 0 || phantom.empty()) rod(centre, radius, 100 * height, kind == 0 ? per_mm : dice.between(0, 1) * per_mm);
  for (int i = dice.under(4); kind == 1 && i >= 0; --i) {
    const double across = dice.decades(0.3, 3);
    rod(near_axis(), across, 100 * height, dice.decades(0.05, 1) * per_mm * radius / across);
  }
  for (int i = dice.under(3); kind == 2 && i >= 0; --i) {
    const double outer = dice.between(0.3, 1) * std::min(radius, 0.9 * field);
    const double wall = std::min(dice.decades(0.5, 6), outer / 2);
    const double value = dice.decades(0.2, 1) * per_mm * std::sqrt(radius / wall);
    rod(centre, outer, 100 * height, value);
    rod(centre, outer - wall, 100 * height, -value);
  }
  for (int i = dice.under(6); kind == 3 && i >= 0; --i)
    rod(centre + Vec3{0, 0, dice.between(-1, 1) * height}, dice.between(0.5, 1) * radius, dice.decades(0.2, 2),
        dice.between(0.2, 1) * per_mm);
  for (int i = dice.under(40); kind == 4 && i >= 0; --i) {
    const double size = dice.decades(0.4, 2);
    phantom.push_back({.center_mm = near_axis() + Vec3{0, 0, dice.between(-1, 1) * height},
                       .radii_mm = {size, size, size},
                       .per_mm = dice.decades(0.05, 0.5) * per_mm * radius / size});
  }
}

}  // namespace

LabScan::LabScan(Rig of, const Exposure& under) : rig(std::move(of)), exposure(under), counts(rig.projections()) {
  std::mt19937 random(exposure.seed);
  std::normal_distribution<float> normal;
  std::vector<float> gains(pixels());
  std::vector<float> stripes(rig.columns);
  for (float& gain : gains) gain = 1 + static_cast<float>(exposure.gains) * normal(random);
  for (float& stripe : stripes) stripe = 1 + static_cast<float>(exposure.stripes) * normal(random);

  const auto expose = [&](std::span<float> frame, Index number, bool striped) {
    if (exposure.noisy) count_photons(frame, exposure.photons, exposure.seed, number);
    for (Index i = 0; i < pixels(); ++i) {
      const double light = exposure.noisy ? frame[i] : exposure.photons * std::exp(-frame[i]);
      frame[i] =
          std::round(static_cast<float>(light) * gains[i] * (striped ? stripes[i % rig.columns] : 1)) + kDarkCounts;
    }
  };
  parallel_for(views(), [&](Index i) { expose(view(i), i, true); });
  flats.resize(exposure.flats * pixels());
  for (Index i = 0; i < exposure.flats; ++i)
    expose(std::span(flats).subspan(i * pixels(), pixels()), views() + i, false);
  darks.assign(4 * pixels(), kDarkCounts);
  for (float& dark : darks) dark += exposure.noisy ? std::round(normal(random)) : 0;
  settings.values = Values::intensity;
  if (flats.empty()) settings.white_level = exposure.photons + kDarkCounts;
}

Corrections LabScan::corrections() const {
  const auto reduced = [&](const std::vector<float>& frames) {
    if (frames.empty()) return ReferenceFrames();
    return read_reference_frames(ArraySource(frames.data(), {rig.columns, rig.rows, std::ssize(frames) / pixels()}));
  };
  Corrections all = settings;
  ReferenceFrames flat = reduced(flats);
  ReferenceFrames dark = reduced(darks);
  all.flat = std::move(flat.mean);
  all.flat_frames = std::move(flat.coarse);
  all.dark = std::move(dark.mean);
  all.dark_frames = std::move(dark.coarse);
  return all;
}

Rig random_rig(unsigned seed) {
  Dice dice(seed);
  Rig rig;
  rig.columns = static_cast<Index>(dice.decades(48, 320));
  rig.rows = static_cast<Index>(dice.decades(4, 64));
  const auto width = static_cast<double>(rig.columns);
  const bool cone = dice.one_in(2);
  const bool half_fan = dice.one_in(5);
  const double source = dice.between(2, 6) * width;
  const double offset =
      (half_fan ? dice.between(0.25, 0.4) : dice.between(0, 0.04)) * (dice.one_in(2) ? width : -width);
  rig.geometry = {.beam = cone ? Beam::cone : Beam::parallel,
                  .source_to_axis_mm = source,
                  .source_to_detector_mm = source,
                  .angles_deg = random_angles(dice, cone, half_fan, 2 * degrees(std::atan(0.55 * width / source))),
                  .axis_column = (width - 1) / 2 + offset,
                  .roll_deg = dice.one_in(3) ? dice.between(-1, 1) : 0};
  const double filled = dice.one_in(5) ? dice.between(1, 1.8) : dice.between(0.25, 0.75);
  rig.phantom = random_sample(dice, filled * (width / 2 + std::abs(offset)), static_cast<double>(rig.rows) / 2,
                              dice.decades(0.03, 5));
  return rig;
}

LabScan random_lab_scan(unsigned seed) {
  Dice dice(~seed);
  const bool has_flats = !dice.one_in(4);
  return {random_rig(seed),
          {.photons = std::round(dice.decades(200, 50000)),
           .noisy = !dice.one_in(6),
           .gains = dice.one_in(3) ? 0 : dice.between(0, has_flats ? 0.06 : 0.02),
           .stripes = dice.one_in(2) ? 0 : dice.between(0, 0.01),
           .flats = has_flats ? 1 + dice.under(8) : 0,
           .seed = seed}};
}

LabScan random_sound_scan(unsigned seed, bool moves_axis) {
  Dice dice(seed ^ 0x5bd1e995U);
  Rig rig = random_rig(seed);
  CircularGeometry& geometry = rig.geometry;
  const double middle = 0.5 * static_cast<double>(rig.columns - 1);
  const bool half_fan = std::abs(*geometry.axis_column - middle) > 0.2 * middle;
  if (!moves_axis && !half_fan && dice.one_in(2)) {
    geometry.axis_column.reset();
    geometry.roll_deg = 0;
  }
  const auto rows = static_cast<double>(rig.rows);
  add_thin_parts(dice, rig.phantom, rig.phantom[0].radii_mm.x, rows / 2,
                 middle + std::abs(geometry.axis_column.value_or(middle) - middle));
  if (!half_fan && rig.rows >= 16 && dice.one_in(8)) {
    geometry.angles_deg = even_angles(300, dice.between(0, 360), dice.one_in(2) ? 3 : -3);
    geometry.helix_mm_per_turn = dice.between(0.4, 0.8) * rows;
  }
  if (geometry.beam == Beam::cone && geometry.roll_deg == 0 && dice.one_in(8)) geometry.detector = Detector::cylinder;

  // No ray is starved, and no wire is so dense that 16 bits cannot hold what gets through it.
  const double peak = std::ranges::max(rig.projections(1));
  const double thickest = std::min(peak, 7.0);
  for (Shape& shape : rig.phantom) shape.per_mm *= peak > 0 ? thickest / peak : 1;
  const bool has_flats = !dice.one_in(4);
  return {rig,
          {.photons = std::round(std::max(dice.decades(200, 50000), 20 * std::exp(thickest))),
           .noisy = !dice.one_in(6),
           .gains = has_flats && !dice.one_in(3) ? dice.between(0, 0.06) : 0,
           .flats = has_flats ? 1 + dice.under(8) : 0,
           .seed = seed}};
}

LabScan random_scan_of_materials(unsigned seed) {
  Dice dice(~seed);
  const Rig rig = random_rig_of_materials(seed);
  const double fewest = 20 * std::exp(std::ranges::max(rig.projections(1)));
  return {rig,
          {.photons = std::round(std::max(dice.decades(2000, 50000), fewest)), .noisy = !dice.one_in(6), .seed = seed}};
}

}  // namespace tomonest::test
