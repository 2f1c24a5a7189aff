#include "app/viewer/canvas.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <opencv2/imgproc.hpp>
#include <optional>

namespace tomonest::app {
namespace {

constexpr int kPanel = 400;
constexpr int kTop = 2 * kLine + 4;
/// For each panel: the axis to the right, the axis downward, and the normal.
constexpr std::array<std::array<int, 3>, 3> kAxes{{{0, 1, 2}, {0, 2, 1}, {1, 2, 0}}};
constexpr std::string_view kAxisNames = "xyz";

constexpr std::array<std::array<const char*, 2>, 8> kHelp{{{"click or drag", "move the crosshair"},
                                                           {"wheel, arrows, page keys", "step through the slices"},
                                                           {"+ and -, ctrl + wheel", "zoom"},
                                                           {"right drag, [ and ]", "window: the range of greys"},
                                                           {"right drag, comma and dot", "level: its middle"},
                                                           {"1, 2, d", "first volume, second, difference"},
                                                           {"r, s", "reset, save a picture"},
                                                           {"h, q", "this help, quit"}}};

cv::Rect panel_rect(int panel) { return {kMargin + panel * (kPanel + kMargin), kTop, kPanel, kPanel}; }

Vec3 pitch_of(const io::ImageInfo& info) { return info.spacing.value_or(Vec3{1, 1, 1}); }

std::string short_name(const std::string& name) {
  return name.size() > 50 ? "..." + name.substr(name.size() - 47) : name;
}

void draw_help(cv::Mat3b& picture) {
  const cv::Rect box(picture.cols / 2 - 250, kTop + 80, 500, kLine * static_cast<int>(kHelp.size() + 1));
  picture(box) = cv::Vec3b(70, 45, 20);
  int y = box.y + 6;
  for (const auto& [input, effect] : kHelp) {
    draw_text(picture, {box.x + 20, y += kLine}, input);
    draw_text(picture, {box.x + 240, y}, effect);
  }
}

}  // namespace

double Canvas::units_per_pixel() const {
  double extent = 0;
  for (int axis = 0; axis < 3; ++axis)
    extent = std::max(extent, static_cast<double>(scene_.info().size[axis]) * pitch_of(scene_.info())[axis]);
  return extent / kPanel / scene_.zoom;
}

std::vector<Index> Canvas::voxels_along(int axis) const {
  const auto size = static_cast<double>(scene_.info().size[axis]);
  const double step = units_per_pixel() / pitch_of(scene_.info())[axis];
  const double half = std::min(step * kPanel, size) / 2;
  const double center = std::clamp(static_cast<double>(scene_.focus[axis]) + 0.5, half, size - half);
  std::vector<Index> voxels(kPanel);
  for (int pixel = 0; pixel < kPanel; ++pixel) {
    const double at = center + (pixel + 0.5 - kPanel / 2.0) * step;
    voxels[pixel] = at >= 0 && at < size ? static_cast<Index>(at) : -1;
  }
  if (size < 2 * step) voxels[kPanel / 2] = static_cast<Index>(center);  // thinner than a pixel, but not invisible
  return voxels;
}

Canvas::Picks Canvas::picks_for(int panel) const {
  Picks picks;
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<Index>& along = picks[axis];
    along = axis == kAxes[panel][2] ? std::vector{scene_.cursor[axis]} : voxels_along(axis);
    std::erase(along, -1);
    along.erase(std::unique(along.begin(), along.end()), along.end());
  }
  return picks;
}

std::vector<float> Canvas::values_for(int panel) {
  const Picks picks = picks_for(panel);
  const auto of_volume = [&](int volume) -> const std::vector<float>& {
    Plane& plane = planes_[volume][panel];
    if (plane.picks != picks) plane = {picks, io::sample(*scene_.volumes[volume].image, picks)};
    return plane.values;
  };
  std::vector<float> values = of_volume(scene_.shown == Shown::second ? 1 : 0);
  if (scene_.shown == Shown::difference)
    std::transform(values.begin(), values.end(), of_volume(1).begin(), values.begin(), std::minus());
  return values;
}

void Canvas::draw_panel(cv::Mat3b& picture, int panel, const std::vector<float>& values, GreyRange greys) const {
  const auto [right, down, normal] = kAxes[panel];
  const Picks picks = picks_for(panel);
  // Where each pixel's voxel stands among the picks, and the pixel at which the crosshair stands.
  const auto places = [&](int axis) {
    std::vector<Index> voxels = voxels_along(axis);
    const auto first =
        std::find_if(voxels.begin(), voxels.end(), [&](Index voxel) { return voxel >= scene_.cursor[axis]; });
    const bool visible = first != voxels.end() && (*first == scene_.cursor[axis] || first != voxels.begin());
    const Index cross = visible ? first - voxels.begin() + std::count(first, voxels.end(), *first) / 2 : -kPanel;
    for (Index& voxel : voxels)
      voxel = voxel < 0 ? -1 : std::lower_bound(picks[axis].begin(), picks[axis].end(), voxel) - picks[axis].begin();
    return std::pair{voxels, static_cast<int>(cross)};
  };
  const auto [columns, cross_x] = places(right);
  const auto [rows, cross_y] = places(down);
  cv::Mat3b area = picture(panel_rect(panel));
  for (int y = 0; y < kPanel; ++y) {
    for (int x = 0; x < kPanel; ++x) {
      if (rows[y] >= 0 && columns[x] >= 0)
        area(y, x) = shade(values[rows[y] * std::ssize(picks[right]) + columns[x]], greys);
    }
  }
  // The gap leaves the voxel itself in sight.
  const cv::Point cross(cross_x, cross_y);
  for (const cv::Point way : {cv::Point(1, 0), cv::Point(-1, 0), cv::Point(0, 1), cv::Point(0, -1)}) {
    cv::line(area, cross + 10 * way, cross + 40 * way, {60, 200, 255});
  }
  const io::ImageInfo& info = scene_.info();
  draw_scale_bar(area, units_per_pixel(), info.spacing ? "mm" : "voxels");
  const std::string place = info.spacing ? fmt::format(" ({:.4g} mm)", info.position(scene_.cursor)[normal]) : "";
  draw_text(picture, panel_rect(panel).tl() - cv::Point(0, 7),
            fmt::format("{} = {}{}    {} right, {} down", kAxisNames[normal], scene_.cursor[normal], place,
                        kAxisNames[right], kAxisNames[down]));
}

std::string Canvas::readout() const {
  const Voxel voxel = scene_.hovered.value_or(scene_.cursor);
  const Box box{{voxel[0], voxel[0] + 1}, {voxel[1], voxel[1] + 1}, {voxel[2], voxel[2] + 1}};
  const auto value_in = [&](int volume) { return scene_.volumes[volume].image->values(box)[0]; };
  const float value =
      scene_.shown == Shown::difference ? value_in(0) - value_in(1) : value_in(scene_.shown == Shown::second ? 1 : 0);
  const Vec3 at = scene_.info().position(voxel);
  return fmt::format("{:.5g} at voxel ({}){}", value, fmt::join(voxel, ", "),
                     scene_.info().spacing ? fmt::format(" = ({:.4g}, {:.4g}, {:.4g}) mm", at.x, at.y, at.z) : "");
}

cv::Mat3b Canvas::draw() {
  const std::array values{values_for(0), values_for(1), values_for(2)};
  std::optional<GreyRange>& chosen = scene_.shown_greys();
  if (!chosen) {
    std::vector<float> all;
    for (const std::vector<float>& plane : values) all.insert(all.end(), plane.begin(), plane.end());
    const GreyRange range = robust_range(std::move(all));
    const double reach = std::max(-range.low, range.high);
    chosen = scene_.shown == Shown::difference ? GreyRange{-reach, reach} : range;
  }
  const GreyRange greys = *chosen;
  cv::Mat3b picture = blank_picture(3 * kPanel + 4 * kMargin, kTop + kPanel + kLine + kMargin);
  for (int panel = 0; panel < 3; ++panel) draw_panel(picture, panel, values[panel], greys);

  const NamedVolume& volume = scene_.volumes[scene_.shown == Shown::second ? 1 : 0];
  std::string title = short_name(volume.name);
  if (scene_.shown == Shown::difference) title += " minus " + short_name(scene_.volumes[1].name);
  title += fmt::format("    {} voxels", fmt::join(scene_.info().size, " x "));
  if (scene_.zoom > 1) title += fmt::format("    zoom {:.2g}", scene_.zoom);
  draw_text(picture, {kMargin, kLine - 4}, title + "    " + scene_.notice);
  const int baseline = kTop + kPanel + kLine;
  const int used = draw_grey_bar(picture, {kMargin, baseline}, greys, volume.image->info().scale.unit);
  draw_text(picture, {std::max(used + kMargin, panel_rect(1).x), baseline}, readout());
  if (scene_.help) draw_help(picture);
  return picture;
}

std::optional<Canvas::Hit> Canvas::hit(cv::Point pixel) const {
  for (int panel = 0; panel < 3; ++panel) {
    if (!panel_rect(panel).contains(pixel)) continue;
    const auto [right, down, normal] = kAxes[panel];
    const cv::Point inside = pixel - panel_rect(panel).tl();
    Hit found{normal, scene_.cursor};
    found.voxel[right] = voxels_along(right)[inside.x];
    found.voxel[down] = voxels_along(down)[inside.y];
    if (found.voxel[right] >= 0 && found.voxel[down] >= 0) return found;
  }
  return std::nullopt;
}

}  // namespace tomonest::app
