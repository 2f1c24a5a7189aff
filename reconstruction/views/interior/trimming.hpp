#pragma once

#include "reconstruction/core/views.hpp"
#include "reconstruction/views/pixel_rays.hpp"

namespace tomonest {

/// A sample that is wider than the field, as an upright cylinder.
struct LargerSample {
  Vec3 centre_mm;
  double radius_mm = 0;
  /// The views are made those of what lies within this of the axis. So their tails are short, and alike in all views.
  double kept_radius_mm = 0;
  Vec3 axis_mm;
  double field_radius_mm = 0;
};

/// Half of the chord that a line cuts from a circle, and the t of its middle. Only x and y count.
struct Chord {
  float half = 0, middle = 0;

  TOMONEST_HOST_DEVICE Chord(const VoxelLine& line, float x, float y, float radius) {
    const float squares = line.along[0] * line.along[0] + line.along[1] * line.along[1];
    const float beside = (x - line.from[0]) * line.along[1] - (y - line.from[1]) * line.along[0];
    middle = ((x - line.from[0]) * line.along[0] + (y - line.from[1]) * line.along[1]) / squares;
    half = sqrtf(std::max(radius * radius * squares - beside * beside, 0.0F)) / squares;
  }
};

/// The step of a Preparation that takes away what the rays meet of the sample beyond its kept radius. Each row's ends
/// give the attenuation there, so that the sample may have layers.
class Trimming {
 public:
  struct Rule {
    const PixelRays* rays;
    /// In mm from the axis.
    float x, y, radius, kept_radius, field_radius;

    TOMONEST_HOST_DEVICE float at(const FloatViews& in, Index view, int column, int row) const {
      const float* pixels = in.row(view, row);
      const VoxelLine line = rays[view].of(static_cast<float>(column), static_cast<float>(row));
      const Chord whole(line, x, y, radius);
      const Chord kept(line, 0, 0, kept_radius);
      const float shared = std::min(whole.middle + whole.half, kept.middle + kept.half) -
                           std::max(whole.middle - whole.half, kept.middle - kept.half);
      return pixels[column] -
             attenuation(pixels, in.columns, rays[view], row) * (2 * whole.half - std::max(shared, 0.0F));
    }

    /// From both ends of a row and its middle. Rays near the axis cross the details that are being looked at, so they
    /// count only if the others miss the sample.
    TOMONEST_HOST_DEVICE float attenuation(const float* pixels, int columns, const PixelRays& own, int row) const {
      const int width = std::min(4, columns);
      float products = 0;
      float squares = 0;
      for (int place = 0; place < 3; ++place) {
        const int first = place * (columns - width) / 2;
        float sum = 0;
        for (int c = first; c < first + width; ++c) sum += pixels[c];
        const VoxelLine line = own.of(static_cast<float>(2 * first + width - 1) / 2, static_cast<float>(row));
        const float out = (line.from[0] * line.along[1] - line.from[1] * line.along[0]) / field_radius;
        const float weight = out * out * out * out + 0.001F;
        const float length = 2 * Chord(line, x, y, radius).half;
        products += weight * length * sum / static_cast<float>(width);
        squares += weight * length * length;
      }
      return squares > 0 ? products / squares : 0;
    }
  };

  /// `detector` is flat.
  Trimming(const LargerSample& sample, const Scan& detector)
      : sample_(sample), rays_(pixel_rays(detector, {.center_mm = sample.axis_mm})), columns_(detector.columns) {}

  Index columns() const { return columns_; }
  static Range rows_needed(Range rows) { return rows; }
  static Index neighbours() { return 0; }
  Index bytes() const { return std::ssize(rays_) * Index{sizeof(PixelRays)}; }

  template <class Place>
  Rule rule(const Place& place) const {
    const Vec3 centre = sample_.centre_mm - sample_.axis_mm;
    return {.rays = place(rays_),
            .x = static_cast<float>(centre.x),
            .y = static_cast<float>(centre.y),
            .radius = static_cast<float>(sample_.radius_mm),
            .kept_radius = static_cast<float>(sample_.kept_radius_mm),
            .field_radius = static_cast<float>(sample_.field_radius_mm)};
  }

 private:
  LargerSample sample_;
  std::vector<PixelRays> rays_;
  Index columns_;
};

}  // namespace tomonest
