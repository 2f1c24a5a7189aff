#pragma once

#include <optional>
#include <vector>

#include "io/image/image.hpp"

namespace tomonest {

/// Its ends count voxels, and need not be whole.
struct Line {
  Vec3 from, to;

  /// In mm, or in voxels if the image states no spacing.
  double length_in(const io::ImageInfo& info) const;
};

/// "X,Y,Z:X,Y,Z", with both ends in `whole`.
Line parse_line(const std::string& text, const Box& whole);
std::string format_line(const Line& line);

/// The values at even steps along a line.  Lengths are as for the line.
struct Profile {
  double length = 0;
  /// Two or more.
  std::vector<float> values;

  double distance(double sample) const { return length * sample / static_cast<double>(values.size() - 1); }

  /// Where the highest peak rises and falls through half its height. On each side, the height counts from the lowest
  /// value there. Nothing if the line ends on the peak, or meets a value that is not finite.
  std::optional<std::pair<double, double>> half_maximum() const;
};

/// A step is at most one voxel along each axis, and values are trilinear.
Profile profile_of(const io::Image& image, const Line& line);

}  // namespace tomonest
