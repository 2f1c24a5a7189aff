#pragma once

#include "reconstruction/estimation/beam/sections.hpp"

namespace tomonest::beam {

using RayPowers = cv::Vec<float, kPowers>;

struct LevelRay {
  bool is_measured = false;
  /// Of its direction about the axis, from 0 to 2 pi.
  double angle = 0;
  /// Of its line integral, each as if the ray did not rise.
  RayPowers powers;
};

/// Reads the rays of a view that pass the axis at even distances, and are at one height where they are nearest to it.
class LevelRays {
 public:
  /// The references must outlive it. The rays cover `width_mm` about the axis.
  LevelRays(const Scan& detector, const RowReader& read_rows, const Orbit& orbit, int samples, double width_mm)
      : detector_(detector), read_rows_(read_rows), orbit_(orbit), samples_(samples), pitch_mm_(width_mm / samples) {}

  int samples() const { return samples_; }
  double pitch_mm() const { return pitch_mm_; }
  std::vector<LevelRay> read(Index view, double z_mm) const;

 private:
  const Scan& detector_;
  const RowReader& read_rows_;
  const Orbit& orbit_;
  int samples_;
  double pitch_mm_;
};

}  // namespace tomonest::beam
