#include "io/formats/tiff_description.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>
#include <utility>

#include "io/text/text_file.hpp"
#include "io/text/words.hpp"

namespace tomonest::io {
namespace {

PageLayout read_ome_xml(const std::string& text, ImageInfo& info) {
  pugi::xml_document document;
  document.load_string(text.c_str());
  const pugi::xpath_node_set images = document.select_nodes("/*[local-name()='OME']/*/*[local-name()='Pixels']");
  const pugi::xml_node pixels = images.first().node();
  const auto mm = [&](const std::string& key) -> std::optional<double> {
    const std::optional<double> size = parse_number(pixels.attribute(key.c_str()).value());
    const std::optional<double> unit = millimetres_in(pixels.attribute((key + "Unit").c_str()).as_string("um"));
    return size && unit ? std::optional(*size * *unit) : std::nullopt;
  };
  if (const std::optional<double> x = mm("PhysicalSizeX"))
    info.spacing = {*x, mm("PhysicalSizeY").value_or(*x), mm("PhysicalSizeZ").value_or(*x)};
  const auto count = [&](const char* key) { return std::clamp<Index>(pixels.attribute(key).as_llong(), 1, kMaxViews); };
  return {.channels = count("SizeC"),
          .slices = count("SizeZ"),
          .times = count("SizeT") * std::max<Index>(std::ssize(images), 1)};
}

/// tifffile states the array's shape, and perhaps a letter for each axis.
PageLayout read_shape(const std::string& text) {
  try {
    const auto about = nlohmann::json::parse(text);
    const auto shape = about.at("shape").get<std::vector<Index>>();
    const std::string axes = about.value("axes", "");
    PageLayout layout;
    for (std::size_t axis = 0; axis + 2 < shape.size(); ++axis) {
      if (shape[axis] < 2) continue;
      if (axis == axes.find('C')) {
        layout.channels = shape[axis];
      } else {
        layout.times = std::exchange(layout.slices, shape[axis]);
      }
    }
    return layout;
  } catch (const nlohmann::json::exception&) {
    return {};  // another program's text
  }
}

}  // namespace

PageLayout read_tiff_description(const std::string& bytes, double x_per_unit, double y_per_unit, ImageInfo& info) {
  const std::string text = as_utf8(bytes);
  if (text.starts_with("ImageJ=")) return read_imagej_description(text, x_per_unit, y_per_unit, info);
  if (text.starts_with('{')) return read_shape(text);
  return text.find("OME") != kNowhere ? read_ome_xml(text, info) : PageLayout{};
}

}  // namespace tomonest::io
