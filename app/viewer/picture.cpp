#include "app/viewer/picture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "io/formats/png.hpp"
#include "io/output/replace.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::app {

cv::Mat3b draw_comparison(Scene scene, Style style) {
  Canvas canvas(scene, style);
  const cv::Size whole = style.size.value_or(cv::Size(canvas.size().width, 3 * canvas.size().height));
  canvas.style.size = {whole.width, whole.height / 3};
  if (style.labels && canvas.size().height < Style::kLeastSide)
    throw InputError(
        fmt::format("--size needs a height of {} for two volumes and their difference", 3 * Style::kLeastSide));
  cv::Mat3b picture = blank_picture(whole.width, whole.height);
  for (const Shown shown : {Shown::first, Shown::second, Shown::difference}) {
    scene.shown = shown;
    const int top = static_cast<int>(shown) * canvas.size().height;
    canvas.draw().copyTo(picture.rowRange(top, top + canvas.size().height));
  }
  return picture;
}

cv::Mat3b draw_sheet(const std::vector<LabelledSlice>& slices, bool in_pixels, std::optional<GreyRange> range) {
  const Grid& grid = slices[0].grid;
  const auto count = static_cast<int>(slices.size());
  const auto across = static_cast<int>(std::ceil(std::sqrt(count)));
  const cv::Size voxels(static_cast<int>(grid.size[0]), static_cast<int>(grid.size[1]));
  // A voxel to a pixel where the sheet allows it, because sharpness is what a sheet is for.
  const int longest = std::max(voxels.width, voxels.height);
  const double side = std::min(longest * std::ceil(360.0 / longest), 6000.0 / across);
  const cv::Size2d extent(voxels.width * grid.voxel_mm.x, voxels.height * grid.voxel_mm.y);
  const double shrink = std::max(extent.width, extent.height) / side;
  const cv::Size panel(std::max(static_cast<int>(std::lround(extent.width / shrink)), 1),
                       std::max(static_cast<int>(std::lround(extent.height / shrink)), 1));
  const cv::Size cell(std::max(panel.width, 360) + kMargin, panel.height + kLine + kMargin);

  std::vector<float> some;
  for (const LabelledSlice& slice : slices) {
    for (std::size_t i = 0; i < slice.voxels.size(); i += 1 + slice.voxels.size() / 100003)
      some.push_back(slice.voxels[i]);
  }
  const GreyRange greys = range ? *range : robust_range(std::move(some));
  cv::Mat3b picture =
      blank_picture(across * cell.width + kMargin, (count + across - 1) / across * cell.height + kLine + kMargin);
  for (int i = 0; i < count; ++i) {
    cv::Mat3b shaded(voxels);
    std::transform(slices[i].voxels.begin(), slices[i].voxels.end(), shaded.begin(),
                   [&](float value) { return shade(value, greys); });
    const cv::Point corner(kMargin + i % across * cell.width, i / across * cell.height + kLine + 6);
    cv::Mat3b area = picture(cv::Rect(corner, panel));
    cv::resize(shaded, area, panel, 0, 0, panel.width < voxels.width ? cv::INTER_AREA : cv::INTER_NEAREST);
    draw_scale_bar(area, slices[i].grid.voxel_mm.x * voxels.width / panel.width, in_pixels ? "pixels" : "mm");
    draw_text(picture, corner - cv::Point(0, 7), slices[i].label);
  }
  draw_grey_bar(picture, {kMargin, picture.rows - kMargin}, greys, in_pixels ? "1/pixel" : "1/mm");
  return picture;
}

void save_picture(const fs::path& path, const cv::Mat3b& picture) {
  cv::Mat3b rgb;
  cv::cvtColor(picture, rgb, cv::COLOR_BGR2RGB);
  io::save_png(path, rgb.data, rgb.cols, rgb.rows);
}

void require_free_picture(const fs::path& path, const Scene& scene, bool force) {
  io::Guard guard;
  for (const NamedVolume& volume : scene.volumes) guard.protect(volume.image->files());
  io::require_free_picture(path, guard, force);
}

fs::path unused_picture_name(const fs::path& volume) {
  std::string stem = (volume.has_filename() ? volume : volume.parent_path()).filename().string();
  stem = stem.substr(0, stem.find_first_of(".*?[%"));
  if (stem.empty()) stem = "slices";
  fs::path name = stem + ".png";
  for (int i = 2; fs::exists(name); ++i) name = fmt::format("{}-{}.png", stem, i);
  return name;
}

}  // namespace tomonest::app
