#include "volume/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/text/text_file.hpp"
#include "reconstruction/core/error.hpp"
#include "reconstruction/core/parallel.hpp"

namespace tomonest {
namespace {

/// The samples that are read in one box.
constexpr Index kStretch = 32;

std::optional<Vec3> parse_point(std::string_view text, const Box& whole) {
  const std::vector<std::string_view> words = io::split(text, ',');
  if (words.size() != 3) return std::nullopt;
  Vec3 point;
  for (int axis = 0; axis < 3; ++axis) {
    point[axis] = io::parse_number(io::trim(words[axis])).value_or(-1);
    if (point[axis] < 0 || point[axis] > static_cast<double>(whole[axis].end - 1)) return std::nullopt;
  }
  return point;
}

/// The voxels that have a share in any point between two.
Box box_around(Vec3 a, Vec3 b) {
  Box box;
  for (int axis = 0; axis < 3; ++axis) {
    box[axis] = {static_cast<Index>(std::floor(std::min(a[axis], b[axis]))),
                 static_cast<Index>(std::ceil(std::max(a[axis], b[axis]))) + 1};
  }
  return box;
}

float interpolate(const Box& box, const std::vector<float>& values, Vec3 point) {
  const Tiling neighbours(box_around(point, point), {});
  double sum = 0;
  for (Index i = 0; i < neighbours.count(); ++i) {
    const Box voxel = neighbours[i];
    double weight = 1;
    for (int axis = 0; axis < 3; ++axis) weight *= 1 - std::abs(point[axis] - static_cast<double>(voxel[axis].begin));
    sum += weight * values[box.offset(voxel.x.begin, voxel.y.begin, voxel.z.begin)];
  }
  return static_cast<float>(sum);
}

}  // namespace

double Line::length_in(const io::ImageInfo& info) const {
  const Vec3 way = to - from;
  const Vec3 pitch = info.spacing_or_one();
  return norm({way.x * pitch.x, way.y * pitch.y, way.z * pitch.z});
}

Line parse_line(const std::string& text, const Box& whole) {
  const std::vector<std::string_view> ends = io::split(text, ':');
  const std::optional<Vec3> from = parse_point(ends.front(), whole);
  const std::optional<Vec3> to = parse_point(ends.back(), whole);
  if (ends.size() != 2 || !from || !to || from == to) {
    throw InputError(fmt::format("--line takes two different voxels as X,Y,Z:X,Y,Z, from 0,0,0 to {},{},{}, not '{}'",
                                 whole.x.end - 1, whole.y.end - 1, whole.z.end - 1, text));
  }
  return {.from = *from, .to = *to};
}

std::string format_line(const Line& line) {
  return fmt::format("{},{},{}:{},{},{}", line.from.x, line.from.y, line.from.z, line.to.x, line.to.y, line.to.z);
}

std::optional<std::pair<double, double>> Profile::half_maximum() const {
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) return std::nullopt;
  const auto top = std::ranges::max_element(values);
  const Index peak = top - values.begin();
  const auto crossing = [&](double floor, Index step) {
    const double half = (*top + floor) / 2;
    Index at = peak;
    while (values[at + step] > half) at += step;
    return distance(static_cast<double>(at) +
                    static_cast<double>(step) * (values[at] - half) / (double{values[at]} - values[at + step]));
  };
  const float before = *std::min_element(values.begin(), top + 1);
  const float after = *std::min_element(top, values.end());
  if (before == *top || after == *top) return std::nullopt;
  return std::pair{crossing(before, -1), crossing(after, 1)};
}

Profile profile_of(const io::Image& image, const Line& line) {
  const Vec3 way = line.to - line.from;

  const double steps = std::ceil(std::max({std::abs(way.x), std::abs(way.y), std::abs(way.z), 1.0}));
  const auto point = [&](Index sample) {
    Vec3 at;
    for (int axis = 0; axis < 3; ++axis) {
      const auto [low, high] = std::minmax({line.from[axis], line.to[axis]});
      at[axis] = std::clamp(line.from[axis] + way[axis] * static_cast<double>(sample) / steps, low, high);
    }
    return at;
  };
  Profile profile{.length = line.length_in(image.info()),
                  .values = std::vector<float>(static_cast<std::size_t>(steps) + 1)};
  const Range all{0, std::ssize(profile.values)};
  parallel_for(ceil_div(all.end, kStretch), [&](Index stretch) {
    const Range samples = Range{0, kStretch}.shifted(stretch * kStretch) & all;
    const Box box = box_around(point(samples.begin), point(samples.end - 1));
    const std::vector<float> values = image.values(box);
    for (Index i = samples.begin; i < samples.end; ++i) profile.values[i] = interpolate(box, values, point(i));
  });
  return profile;
}

}  // namespace tomonest
