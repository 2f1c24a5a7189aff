#include "app/viewer/controls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "app/viewer/picture.hpp"

namespace tomonest::app {
namespace {

/// So that the flag which the ruler shows is short, and means exactly its ends.
Vec3 to_tenths(Vec3 place) {
  return Vec3{std::round(10 * place.x), std::round(10 * place.y), std::round(10 * place.z)} / 10;
}

Box box_between(Vec3 a, Vec3 b) {
  Box box;
  for (int axis = 0; axis < 3; ++axis)
    box[axis] = {std::llround(std::min(a[axis], b[axis])), std::llround(std::max(a[axis], b[axis])) + 1};
  return box;
}

}  // namespace

Controls::Controls(Scene& scene, Style style, std::function<void(const std::string&)> on_measured)
    : scene_(scene), canvas_(scene, style), on_measured_(std::move(on_measured)), axis_(scene.normals()[0]) {}

cv::Size Controls::size() const { return canvas_.size() + cv::Size(0, ToolStrip::kHeight * scale()); }

void Controls::resize(cv::Size size, int scale) {
  const int least = Style::kLeastSide * scale;
  canvas_.style.scale = scale;
  canvas_.style.size = {std::max(size.width, least), std::max(size.height - ToolStrip::kHeight * scale, least)};
}

ToolStrip Controls::strip() const {
  const cv::Size above = canvas_.size();
  return {scene_, {0, above.height, above.width, ToolStrip::kHeight * scale()}, scale()};
}

cv::Mat3b Controls::draw() {
  constexpr Index kBins = 256;
  cv::Mat3b picture = blank_picture(size().width, size().height);
  canvas_.draw().copyTo(picture.rowRange(0, canvas_.size().height));
  const std::vector<float> values = canvas_.shown_values();
  const Summary summary = summary_of(values);
  span_ = spanning(summary.range.low, summary.range.high);
  Histogram histogram{.span = span_, .counts = std::vector<Index>(kBins)};
  histogram.add(values);
  strip().draw(picture, histogram, *scene_.shown_greys());
  if (scene_.help) draw_help(picture, scale());
  return picture;
}

void Controls::press(char key) {
  constexpr double kWiden = 1.25;
  constexpr double kShift = 0.1;
  scene_.notice.clear();
  switch (key) {
    case '+':
    case '=': return zoom(2);
    case '-': return zoom(0.5);
    case '[': return adjust_greys(1 / kWiden, 0);
    case ']': return adjust_greys(kWiden, 0);
    case ',': return adjust_greys(1, -kShift);
    case '.': return adjust_greys(1, kShift);
    case '1': return show(Shown::first);
    case '2': return show(Shown::second);
    case 'd': return show(Shown::difference);
    case 's': return save();
    case 'c': scene_.tool = Tool::crosshair; break;
    case 'l': scene_.tool = Tool::ruler; break;
    case 'b': scene_.tool = Tool::box; break;
    case 'x':
    case 'y':
    case 'z': scene_.only = axis_ = key - 'x'; break;
    case 'a': scene_.only.reset(); break;
    case 'h':
    case '?': scene_.help = !scene_.help; break;
    case 'r':
      scene_.zoom = 1;
      scene_.greys = scene_.difference_greys = std::nullopt;
      scene_.ruler.reset();
      scene_.patch.reset();
      break;
    default: return;
  }
  grip_ = Grip::nothing;
}

void Controls::show(Shown shown) {
  if (scene_.volumes.size() == 1) return;
  scene_.shown = shown;
  if (scene_.ruler) scene_.ruler->profile.reset();
  if (scene_.patch) scene_.patch->summary.reset();
  measure();
}

void Controls::save() {
  const fs::path path = unused_picture_name(scene_.volumes[0].name);
  save_picture(path, scene_.ruler || scene_.patch ? draw() : canvas_.draw());
  scene_.notice = "saved " + path.string();
}

void Controls::step(Index slices) {
  scene_.cursor[axis_] = std::clamp<Index>(scene_.cursor[axis_] + slices, 0, scene_.info().size[axis_] - 1);
  if (scene_.hovered) (*scene_.hovered)[axis_] = scene_.cursor[axis_];
}

void Controls::zoom(double factor) {
  scene_.zoom = std::clamp(scene_.zoom * factor, 1.0, 256.0);
  scene_.focus = scene_.cursor;
  grip_ = Grip::nothing;
  move_mouse(mouse_, false);
}

double Controls::value_under(cv::Point pixel) const {
  const cv::Rect rect = strip().histogram_rect();
  return std::lerp(span_.low, span_.high, static_cast<double>(pixel.x - rect.x) / (rect.width - 1));
}

void Controls::press_left(cv::Point pixel) {
  if (const std::optional<char> key = strip().key_at(pixel)) return press(*key);
  if (const std::optional<GreyRange> greys = scene_.shown_greys(); greys && strip().histogram_rect().contains(pixel)) {
    const auto drawn = [&](double end) { return std::clamp(end, span_.low, span_.high); };
    grip_ = value_under(pixel) < std::midpoint(drawn(greys->low), drawn(greys->high)) ? Grip::black : Grip::white;
  }
  for (const Panel& panel : canvas_.panels()) {
    if (!panel.voxel_at(pixel)) continue;
    grip_ = Grip::panel;
    gripped_ = panel;
    anchor_ = panel.place_of(pixel);
  }
  move_mouse(pixel, false);
}

void Controls::drag(cv::Point pixel) {
  if (grip_ != Grip::panel) {
    GreyRange wanted = scene_.shown_greys().value_or(span_);
    (grip_ == Grip::black ? wanted.low : wanted.high) = value_under(pixel);
    if (wanted.low < wanted.high) scene_.shown_greys() = wanted;
    return;
  }
  const Vec3 place = gripped_.place_of(pixel);
  if (scene_.tool == Tool::ruler)
    scene_.ruler = {.normal = gripped_.normal, .line = {to_tenths(anchor_), to_tenths(place)}};
  if (scene_.tool == Tool::box) scene_.patch = {.normal = gripped_.normal, .box = box_between(anchor_, place)};
  if (scene_.tool == Tool::crosshair && scene_.hovered) scene_.cursor = *scene_.hovered;
}

void Controls::release_left() {
  grip_ = Grip::nothing;
  measure();
}

void Controls::measure() {
  const io::Image& image = *scene_.shown_volume().image;
  const auto tell = [&](const std::vector<std::string>& lines) {
    on_measured_(fmt::format("{}", fmt::join(lines, "; ")));
  };
  if (scene_.ruler && scene_.ruler->line.from == scene_.ruler->line.to) scene_.ruler.reset();
  if (scene_.ruler && !scene_.ruler->profile) {
    scene_.ruler->profile = profile_of(image, scene_.ruler->line);
    tell(describe_ruler(scene_));
  }
  if (scene_.patch && !scene_.patch->summary) {
    scene_.patch->summary = summary_of(image, scene_.patch->box);
    tell(describe_patch(scene_));
  }
}

void Controls::move_mouse(cv::Point pixel, bool right) {
  const cv::Point moved = pixel - std::exchange(mouse_, pixel);
  if (right) return adjust_greys(std::exp(moved.x / 200.0), moved.y / 400.0);
  scene_.hovered.reset();
  for (const Panel& panel : canvas_.panels()) {
    if (!panel.rect.contains(pixel)) continue;
    scene_.hovered = panel.voxel_at(pixel);
    axis_ = panel.normal;
  }
  if (grip_ != Grip::nothing) drag(pixel);
}

void Controls::adjust_greys(double widen, double shift) {
  std::optional<GreyRange>& greys = scene_.shown_greys();
  if (!greys) return;
  const double width = greys->high - greys->low;
  const double level = greys->low + width * (0.5 + shift);
  const GreyRange wanted{level - widen * width / 2, level + widen * width / 2};
  if (wanted.high > wanted.low && std::isfinite(wanted.high - wanted.low)) greys = wanted;
}

}  // namespace tomonest::app
