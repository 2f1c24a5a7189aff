#include "app/viewer/tools.hpp"

#include <fmt/format.h>

#include <opencv2/imgproc.hpp>

#include "app/viewer/plots.hpp"
#include "volume/region.hpp"

namespace tomonest::app {
namespace {

constexpr std::array<std::array<const char*, 2>, 11> kHelp{{{"c, then click or drag", "move the crosshair"},
                                                            {"l, then drag", "ruler, with its profile"},
                                                            {"b, then drag", "box, with its mean and deviation"},
                                                            {"x, y, z, a", "one panel, or all"},
                                                            {"wheel, arrows, page keys", "step through the slices"},
                                                            {"+ and -, ctrl + wheel", "zoom on the crosshair"},
                                                            {"right drag, [ and ]", "window: the range of greys"},
                                                            {"right drag, comma and dot", "level: its middle"},
                                                            {"1, 2, d", "first volume, second, difference"},
                                                            {"r, s", "reset, save a picture"},
                                                            {"h, q", "this help, quit"}}};

}  // namespace

ToolStrip::ToolStrip(const Scene& scene, cv::Rect rect, int scale) : scene_(scene), rect_(rect), scale_(scale) {
  cv::Point corner = rect.tl() + cv::Point(kMargin * scale, 0);
  const auto add = [&](char key, const std::string& name, bool is_on) {
    const std::string label = fmt::format("{}: {}", key, name);
    const cv::Size size(text_width(label, scale) + kMargin * scale, kLine * scale);
    buttons_.push_back({.key = key, .label = label, .is_on = is_on, .rect = {corner, size}});
    corner.x += size.width + kMargin * scale / 2;
  };
  add('h', "help", scene.help);
  add('c', "crosshair", scene.tool == Tool::crosshair);
  add('l', "ruler", scene.tool == Tool::ruler);
  add('b', "box", scene.tool == Tool::box);
  add('a', "all panels", !scene.only);
  add('z', scene.is_scan() ? "projection" : "x-y", scene.only == 2);
  add('y', scene.is_scan() ? "sinogram" : "x-z", scene.only == 1);
  if (!scene.is_scan()) add('x', "y-z", scene.only == 0);
}

cv::Rect ToolStrip::third(int number) const {
  const int margin = kMargin * scale_;
  const int top = (kLine + 4) * scale_;
  const int width = (rect_.width - 4 * margin) / 3;
  return {rect_.x + margin + number * (width + margin), rect_.y + top, width, rect_.height - top};
}

std::optional<char> ToolStrip::key_at(cv::Point pixel) const {
  for (const Button& button : buttons_) {
    if (button.rect.contains(pixel)) return button.key;
  }
  return std::nullopt;
}

void ToolStrip::draw(cv::Mat3b& picture, const Histogram& histogram, GreyRange greys) const {
  for (const Button& button : buttons_) {
    cv::rectangle(picture, button.rect, button.is_on ? cv::Scalar(130, 85, 30) : cv::Scalar(72, 62, 58), cv::FILLED);
    draw_text(picture, button.rect.tl() + cv::Point(kMargin / 2, kLine - 7) * scale_, button.label, scale_);
  }
  const std::string& unit = scene_.shown_volume().image->info().scale.unit;
  draw_histogram(picture(third(0)), histogram, unit, greys, scale_);
  if (scene_.ruler && scene_.ruler->profile)
    draw_profile(picture(third(1)), *scene_.ruler->profile, unit, scene_.length_unit(), scale_);
  cv::Mat3b notes = picture(third(2));
  int baseline = -7 * scale_;
  for (const std::vector<std::string>& lines : {describe_ruler(scene_), describe_patch(scene_)}) {
    for (const std::string& line : lines)
      draw_text(notes, {0, baseline += kLine * scale_}, line, scale_,
                &line == lines.data() ? mark_colour() : text_colour());
  }
}

std::vector<std::string> describe_ruler(const Scene& scene) {
  if (!scene.ruler) return {};
  const Line& line = scene.ruler->line;
  std::vector<std::string> lines{"--line " + format_line(line),
                                 "length " + format_length(line.length_in(scene.info()), scene.length_unit())};
  if (const auto edges = scene.ruler->profile ? scene.ruler->profile->half_maximum() : std::nullopt)
    lines.push_back(fmt::format("width {}, at half the peak's height",
                                format_length(edges->second - edges->first, scene.length_unit())));
  return lines;
}

std::vector<std::string> describe_patch(const Scene& scene) {
  if (!scene.patch) return {};
  std::vector<std::string> lines{"--region " + format_region(scene.patch->box)};
  if (const std::optional<Summary>& found = scene.patch->summary; found && found->count > 0) {
    lines.push_back(fmt::format("mean {:.6g}, std {:.6g}", found->mean, found->deviation()));
    lines.push_back(fmt::format("count {}, min {:.4g}, max {:.4g}", found->count, found->range.low, found->range.high));
  }
  return lines;
}

void draw_help(cv::Mat3b& picture, int scale) {
  const cv::Size size = cv::Size(520, kLine * static_cast<int>(kHelp.size() + 1)) * scale;
  const cv::Rect box(cv::Point(picture.size() - size) / 2, size);
  cv::rectangle(picture, box, {70, 45, 20}, cv::FILLED);
  int y = box.y + 6 * scale;
  for (const auto& [input, effect] : kHelp) {
    draw_text(picture, {box.x + 20 * scale, y += kLine * scale}, input, scale);
    draw_text(picture, {box.x + 240 * scale, y}, effect, scale);
  }
}

}  // namespace tomonest::app
