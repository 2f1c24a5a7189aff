#include "app/viewer/panel.hpp"

#include <algorithm>
#include <cmath>

namespace tomonest::app {

std::vector<Index> Panel::Side::voxels_under() const {
  const auto size = static_cast<double>(voxels);
  std::vector<Index> found(pixels);
  for (int pixel = 0; pixel < pixels; ++pixel) {
    const double from_face = place_of(pixel) + 0.5;
    found[pixel] = from_face >= 0 && from_face < size ? static_cast<Index>(from_face) : -1;
  }
  if (size < 2 * step) found[pixels / 2] = static_cast<Index>(center);  // thinner than a pixel, but not invisible
  return found;
}

Vec3 Panel::place_of(cv::Point pixel) const {
  const auto along = [](const Side& side, int at) {
    return std::clamp(side.place_of(at), 0.0, static_cast<double>(side.voxels - 1));
  };
  Vec3 place;
  place[normal] = static_cast<double>(slice);
  place[right.axis] = along(right, pixel.x - rect.x);
  place[down.axis] = along(down, pixel.y - rect.y);
  return place;
}

std::optional<Voxel> Panel::voxel_at(cv::Point pixel) const {
  if (!rect.contains(pixel)) return std::nullopt;
  Voxel voxel{};
  voxel[normal] = slice;
  voxel[right.axis] = right.voxels_under()[pixel.x - rect.x];
  voxel[down.axis] = down.voxels_under()[pixel.y - rect.y];
  return std::ranges::min(voxel) < 0 ? std::nullopt : std::optional(voxel);
}

cv::Point Panel::pixel_of(Vec3 place) const {
  return {static_cast<int>(std::lround(right.pixel_of(place[right.axis]))),
          static_cast<int>(std::lround(down.pixel_of(place[down.axis])))};
}

std::vector<Panel> lay_out_panels(const Scene& scene, cv::Rect area, int gap) {
  const io::ImageInfo& info = scene.info();
  const Vec3 pitch = info.spacing_or_one();
  const std::vector<int> normals = scene.normals();
  const auto count = static_cast<int>(normals.size());
  const cv::Size size(std::max((area.width - (count - 1) * gap) / count, 1), std::max(area.height, 1));
  const auto extent = [&](int axis) { return static_cast<double>(info.size[axis]) * pitch[axis]; };
  double pixel_size = 0;
  for (const int normal : normals) {
    const auto [right, down] = axes_in(normal);
    pixel_size = std::max({pixel_size, extent(right) / size.width, extent(down) / size.height});
  }
  pixel_size /= scene.zoom;

  const auto side_along = [&](int axis, int pixels) {
    const auto voxels = static_cast<double>(info.size[axis]);
    const double step = pixel_size / pitch[axis];
    const double half = std::min(step * pixels, voxels) / 2;
    return Panel::Side{.axis = axis,
                       .pixels = pixels,
                       .voxels = info.size[axis],
                       .step = step,
                       .center = std::clamp(static_cast<double>(scene.focus[axis]) + 0.5, half, voxels - half)};
  };
  std::vector<Panel> panels;
  for (int i = 0; i < count; ++i) {
    const auto [right, down] = axes_in(normals[i]);
    panels.push_back({.rect = {area.tl() + cv::Point(i * (size.width + gap), 0), size},
                      .normal = normals[i],
                      .slice = scene.cursor[normals[i]],
                      .right = side_along(right, size.width),
                      .down = side_along(down, size.height),
                      .pixel_size = pixel_size});
  }
  return panels;
}

}  // namespace tomonest::app
