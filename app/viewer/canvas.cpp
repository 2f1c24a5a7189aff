#include "app/viewer/canvas.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <opencv2/imgproc.hpp>

namespace tomonest::app {
namespace {

constexpr int kPanel = 400;
/// The labels' lines above the panels, and below.
constexpr int kTop = 2 * kLine + 4;
constexpr int kBottom = kLine + kMargin;

Vec3 place_of(Voxel voxel) {
  return {static_cast<double>(voxel[0]), static_cast<double>(voxel[1]), static_cast<double>(voxel[2])};
}

/// Positions have one unit, which suits the volume's width.
LengthUnit position_unit(const io::ImageInfo& info) {
  return LengthUnit::suiting(info.spacing_or_one().x * static_cast<double>(info.size[0]) / 2, "mm");
}

/// The finer of the slice's two spacings gets one pixel.
cv::Size own_size(const io::ImageInfo& info, int normal) {
  const std::array axes = axes_in(normal);
  const Vec3 pitch = info.spacing_or_one();
  const auto pixels = [&](int axis) {
    const double wanted = static_cast<double>(info.size[axis]) * pitch[axis] / std::min(pitch[axes[0]], pitch[axes[1]]);
    return static_cast<int>(std::lround(std::min<double>(wanted, Style::kMostSide)));
  };
  return {pixels(axes[0]), pixels(axes[1])};
}

/// `picks` are the different ones among `voxels`.
std::vector<Index> places_among(std::vector<Index> voxels, const std::vector<Index>& picks) {
  for (Index& voxel : voxels) voxel = voxel < 0 ? -1 : std::ranges::lower_bound(picks, voxel) - picks.begin();
  return voxels;
}

}  // namespace

cv::Size Canvas::size() const {
  if (style.size) return *style.size;
  if (scene_.only && !style.labels) return own_size(scene_.info(), *scene_.only);
  const auto count = static_cast<int>(scene_.normals().size());
  const int side = count == 1 ? 2 * kPanel : 3 * kPanel / count;
  const cv::Size bare(count * side + (count - 1) * kMargin, side);
  return style.labels ? bare + cv::Size(2 * kMargin, kTop + kBottom) : bare;
}

int Canvas::scale() const {
  // Text keeps about the share of the picture that it has at the usual size.
  const cv::Size all = size();
  const int usual_width = (scene_.only ? 2 : 3) * kPanel;
  return style.scale.value_or(std::max(std::min(all.width / usual_width, all.height / kPanel), 1));
}

std::vector<Panel> Canvas::panels() const {
  const cv::Size all = size();
  const int margin = kMargin * scale();
  const cv::Rect labelled(margin, kTop * scale(), all.width - 2 * margin, all.height - (kTop + kBottom) * scale());
  return lay_out_panels(scene_, style.labels ? labelled : cv::Rect({}, all), margin);
}

const Canvas::Plane& Canvas::plane_for(const Panel& panel) {
  Picks picks;
  picks[panel.normal] = {panel.slice};
  for (const Panel::Side& side : {panel.right, panel.down}) {
    std::vector<Index>& along = picks[side.axis] = side.voxels_under();
    std::erase(along, -1);
    along.erase(std::unique(along.begin(), along.end()), along.end());
  }
  Plane& plane = planes_[static_cast<std::size_t>(scene_.shown)][panel.normal];
  if (plane.picks != picks) plane = {picks, io::sample(*scene_.shown_volume().image, picks)};
  return plane;
}

std::vector<float> Canvas::shown_values() {
  std::vector<float> all;
  for (const Panel& panel : panels()) {
    const std::vector<float>& values = plane_for(panel).values;
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

void Canvas::draw_marks(cv::Mat3b area, const Panel& panel) const {
  const int thick = scale();
  if (style.crosshair && scene_.tool == Tool::crosshair) {
    // The gap leaves the voxel itself in sight.
    const cv::Point cross = panel.pixel_of(place_of(scene_.cursor));
    for (const cv::Point way : {cv::Point(1, 0), cv::Point(-1, 0), cv::Point(0, 1), cv::Point(0, -1)})
      cv::line(area, cross + 10 * thick * way, cross + 40 * thick * way, mark_colour(), thick);
  }
  const auto is_here = [&](int normal, Vec3 place) {
    return normal == panel.normal && place[normal] == static_cast<double>(panel.slice);
  };
  if (const auto& ruler = scene_.ruler; ruler && is_here(ruler->normal, ruler->line.from)) {
    const cv::Point from = panel.pixel_of(ruler->line.from);
    const cv::Point to = panel.pixel_of(ruler->line.to);
    cv::line(area, from, to, mark_colour(), thick, cv::LINE_AA);
    cv::circle(area, from, 3 * thick, mark_colour(), cv::FILLED, cv::LINE_AA);
    cv::circle(area, to, 3 * thick, mark_colour(), thick, cv::LINE_AA);
  }
  if (!scene_.patch) return;
  const Box& box = scene_.patch->box;
  const Vec3 first = place_of({box.x.begin, box.y.begin, box.z.begin});
  const Vec3 end = place_of({box.x.end, box.y.end, box.z.end});
  const Vec3 half{0.5, 0.5, 0.5};
  if (is_here(scene_.patch->normal, first))
    cv::rectangle(area, panel.pixel_of(first - half), panel.pixel_of(end - half), mark_colour(), thick);
}

std::string Canvas::readout() const {
  const Voxel voxel = scene_.hovered.value_or(scene_.cursor);
  const Box box{{voxel[0], voxel[0] + 1}, {voxel[1], voxel[1] + 1}, {voxel[2], voxel[2] + 1}};
  std::string text = fmt::format("{:.5g} at {} ({}, {}, {})", scene_.shown_volume().image->values(box)[0],
                                 scene_.cell_name(), voxel[0], voxel[1], scene_.number_of(2, voxel[2]));
  if (!scene_.info().spacing) return text;
  const LengthUnit unit = position_unit(scene_.info());
  const Vec3 at = unit.factor * scene_.info().position(voxel);
  return text + fmt::format(" = ({:.4g}, {:.4g}, {:.4g}) {}", at.x, at.y, at.z, unit.name);
}

void Canvas::draw_labels(cv::Mat3b& picture, const std::vector<Panel>& all, GreyRange greys) const {
  const io::ImageInfo& info = scene_.info();
  const int size = scale();
  const LengthUnit unit = position_unit(info);
  for (const Panel& panel : all) {
    draw_scale_bar(picture(panel.rect), panel.pixel_size, scene_.length_unit(), size);
    std::string caption =
        fmt::format("{} = {}", scene_.axis_name(panel.normal), scene_.number_of(panel.normal, panel.slice));
    if (info.spacing)
      caption += fmt::format(" ({:.4g} {})", unit.factor * info.position(scene_.cursor)[panel.normal], unit.name);
    if (scene_.is_scan() && panel.normal > 0) caption.insert(0, panel.normal == 2 ? "projection: " : "sinogram: ");
    caption +=
        fmt::format("    {} right, {} down", scene_.axis_name(panel.right.axis), scene_.axis_name(panel.down.axis));
    cv::Mat3b above = picture(cv::Rect(panel.rect.x, 0, panel.rect.width, panel.rect.y));
    draw_text(above, {0, above.rows - 7 * size}, caption, size);
  }
  const NamedVolume& volume = scene_.shown_volume();
  std::string title = scene_.shown == Shown::difference ? volume.name : short_name(volume.name);
  title += fmt::format("    {} {}s", fmt::join(info.size, " x "), scene_.cell_name());
  if (scene_.zoom > 1) title += fmt::format("    zoom {:.3g}", scene_.zoom);
  draw_text(picture, cv::Point(kMargin, kLine - 4) * size, title + "    " + scene_.notice, size);
  const int baseline = picture.rows - kMargin * size;
  const int used = draw_grey_bar(picture, {kMargin * size, baseline}, greys, volume.image->info().scale.unit, size);
  const int second_panel = all.size() > 1 ? all[1].rect.x : 0;
  if (style.crosshair)
    draw_text(picture, {std::max(used + 2 * kMargin * size, second_panel), baseline}, readout(), size);
}

cv::Mat3b Canvas::draw() {
  std::optional<GreyRange>& greys = scene_.shown_greys();
  if (!greys) {
    const GreyRange range = robust_range(shown_values());
    const double reach = std::max(-range.low, range.high);
    greys = scene_.shown == Shown::difference ? GreyRange{-reach, reach} : range;
  }
  cv::Mat3b picture = blank_picture(size().width, size().height);
  const std::vector<Panel> all = panels();
  for (const Panel& panel : all) {
    const Plane& plane = plane_for(panel);
    const std::vector<Index>& across = plane.picks[panel.right.axis];
    const std::vector<Index> columns = places_among(panel.right.voxels_under(), across);
    const std::vector<Index> rows = places_among(panel.down.voxels_under(), plane.picks[panel.down.axis]);
    cv::Mat3b area = picture(panel.rect);
    for (int y = 0; y < area.rows; ++y) {
      for (int x = 0; x < area.cols; ++x) {
        if (rows[y] >= 0 && columns[x] >= 0)
          area(y, x) = shade(plane.values[rows[y] * std::ssize(across) + columns[x]], *greys);
      }
    }
    draw_marks(area, panel);
  }
  if (style.labels) draw_labels(picture, all, *greys);
  return picture;
}

}  // namespace tomonest::app
