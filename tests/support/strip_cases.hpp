#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "reconstruction/projectors/strips/shapes.hpp"
#include "tests/support/accuracy_cases.hpp"

namespace tomonest::test {

/// A geometry off the plain circle, with the form of strips that must serve it.
struct StripCase {
  std::string label;
  strips::Form form;
  Rig rig;
};

/// The balls of `accuracy_cases`, with `pixels` to a voxel. A source at 0 is a parallel beam.
inline Rig balls_from(double source_mm, double pixels = 1) {
  Rig rig = balls(pixels, 0, 0, 0.25);
  rig.geometry.beam = source_mm > 0 ? Beam::cone : Beam::parallel;
  rig.geometry.source_to_axis_mm = rig.geometry.source_to_detector_mm = source_mm;
  rig.geometry.pixel_width_mm = 1 / pixels;
  rig.columns = static_cast<Index>(174 * pixels);
  rig.geometry.axis_column = 87.3 * pixels;
  rig.voxel_mean = true;
  return rig;
}

inline Rig helix_of_balls(double source_mm, double mm_per_turn) {
  Rig rig = balls_from(source_mm);
  rig.rows = 150;
  rig.geometry.central_row.reset();
  rig.geometry.helix_mm_per_turn = mm_per_turn;
  rig.geometry.angles_deg = even_angles(std::llround(300 * (0.6 + 200 / std::abs(mm_per_turn))), 0.0, 1.2);
  return rig;
}

inline std::vector<StripCase> strip_cases() {
  using strips::Form;
  std::vector<StripCase> cases;
  for (const double source : {0, 700, 3000}) {
    const auto add = [&](const std::string& label, Form form) -> Rig& {
      return cases.emplace_back(StripCase{fmt::format("source {}, {}", source, label), form, balls_from(source)}).rig;
    };
    // A steep helix, or a half fan, would slip too far with the nearer source.
    add("a helix of 60 mm", Form::helical) = helix_of_balls(source, 60);
    if (source != 700) {
      for (const double feed : {-150, 200})
        add(fmt::format("a helix of {} mm", feed), Form::helical) = helix_of_balls(source, feed);
      (add("a helix with a half fan", Form::helical) = helix_of_balls(source, 90)).columns = 110;
    }
    for (const double tilt : {15, 30, 45})
      add(fmt::format("laminography at {}", tilt), Form::plain).geometry.tilt_deg = tilt;
    for (const double pixels : {1.5, 2.0, 3.0})
      add(fmt::format("{} pixels a voxel", pixels), source > 0 ? Form::fine : Form::level) = balls_from(source, pixels);
    add("13 slices", source > 0 ? Form::plain : Form::level).grid.size[2] = 13;
    if (source > 0) add("a detector tilted by 2", Form::plain).geometry.detector_tilt_deg = 2;
  }
  return cases;
}

}  // namespace tomonest::test
