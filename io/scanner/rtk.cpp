#include "io/scanner/rtk.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <pugixml.hpp>

#include "io/text/text_file.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace {

class Reader {
 public:
  Reader(const std::string& xml, const std::string& name) : xml_(xml), name_(name) {}

  std::vector<RtkView> read() {
    pugi::xml_document document;
    const pugi::xml_parse_result parsed = document.load_buffer(xml_.data(), xml_.size());
    if (parsed.encoding == pugi::encoding_utf16_le || parsed.encoding == pugi::encoding_utf16_be) character_bytes_ = 2;
    if (!parsed) fail(parsed.offset, fmt::format("this is not valid XML: {}", parsed.description()));
    const pugi::xml_node root = document.document_element();
    const int version = root.attribute("version").as_int();
    if (std::string_view(root.name()) != "RTKThreeDCircularGeometry" || (version != 2 && version != 3)) {
      fail(root.offset_debug(), "this is not an RTKThreeDCircularGeometry of version 2 or 3");
    }
    std::vector<RtkView> views;
    for (const pugi::xml_node element : root.children()) {
      if (std::string_view(element.name()) != "Projection") {
        take(element);
        continue;
      }
      for (const pugi::xml_node value : element.children()) take(value);
      if (!views.empty() && (views[0].source_to_detector == 0) != (current_.source_to_detector == 0)) {
        fail(element.offset_debug(), "cone and parallel views are mixed");
      }
      if (!views.empty() && views[0].detector_radius != current_.detector_radius)
        fail(element.offset_debug(), "RadiusCylindricalDetector changes from view to view");
      if (current_.detector_radius != 0 && current_.source_x != 0)
        fail(element.offset_debug(), "a cylindrical detector must face the source, so SourceOffsetX must be 0");
      views.push_back(current_);
    }
    if (views.empty()) fail(root.offset_debug(), "there is no Projection");
    return views;
  }

 private:
  /// A value holds until it is set again.
  void take(pugi::xml_node element) {
    const std::map<std::string_view, double RtkView::*> members{
        {"SourceToIsocenterDistance", &RtkView::source_to_axis},
        {"SourceToDetectorDistance", &RtkView::source_to_detector},
        {"GantryAngle", &RtkView::gantry},
        {"Angle", &RtkView::gantry},
        {"OutOfPlaneAngle", &RtkView::out_of_plane},
        {"InPlaneAngle", &RtkView::in_plane},
        {"SourceOffsetX", &RtkView::source_x},
        {"SourceOffsetY", &RtkView::source_y},
        {"ProjectionOffsetX", &RtkView::projection_x},
        {"ProjectionOffsetY", &RtkView::projection_y},
        {"RadiusCylindricalDetector", &RtkView::detector_radius}};
    const std::string_view key = element.name();
    if (element.type() != pugi::node_element || key == "Matrix" || key.starts_with("Collimation")) return;
    if (!members.contains(key)) fail(element.offset_debug(), fmt::format("unknown element {}", key));
    const std::optional<double> value = parse_number(element.text().get());
    if (!value) fail(element.offset_debug(), fmt::format("{}: '{}' is not a number", key, trim(element.text().get())));
    current_.*members.at(key) = *value;
  }

  [[noreturn]] void fail(Index offset, const std::string& message) const {
    const Index byte = std::clamp<Index>(offset * character_bytes_, 0, std::ssize(xml_));
    const auto line = std::count(xml_.begin(), xml_.begin() + byte, '\n') + 1;
    throw InputError(fmt::format("{}:{}: {}", name_, line, message));
  }

  const std::string& xml_;
  const std::string& name_;
  /// pugixml counts offsets in the text that it has decoded.
  Index character_bytes_ = 1;
  RtkView current_;
};

}  // namespace

std::vector<RtkView> parse_rtk(const std::string& xml, const std::string& name) { return Reader(xml, name).read(); }

Scan rtk_scan(const std::vector<RtkView>& views, const RtkDetector& detector) {
  const bool cone = views.at(0).source_to_detector != 0;
  Scan scan{cone ? Beam::cone : Beam::parallel, detector.columns, detector.rows, {}, views[0].detector_radius};
  const Vec3 middle = detector.first_pixel + 0.5 * static_cast<double>(detector.columns - 1) * detector.column_step +
                      0.5 * static_cast<double>(detector.rows - 1) * detector.row_step;
  for (const RtkView& view : views) {
    const auto world = [&](Vec3 local) {
      const Vec3 theirs = rotated(rotated(rotated(local, 2, radians(view.in_plane)), 0, radians(view.out_of_plane)), 1,
                                  radians(view.gantry));
      return Vec3{theirs.x, -theirs.z, theirs.y};
    };
    const Vec3 center{view.projection_x + middle.x, view.projection_y + middle.y,
                      cone ? view.source_to_axis - view.source_to_detector : 0};
    scan.views.push_back({world(cone ? Vec3{view.source_x, view.source_y, view.source_to_axis} : Vec3{0, 0, -1}),
                          world(center), world(horizontal(detector.column_step)),
                          world(horizontal(detector.row_step))});
  }
  return scan;
}

}  // namespace tomonest::io
