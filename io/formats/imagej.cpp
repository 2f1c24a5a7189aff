#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "io/formats/tiff_description.hpp"
#include "io/text/text_file.hpp"
#include "io/text/words.hpp"

namespace tomonest::io {

std::string imagej_description(const ImageInfo& info, Index first_frame, Index frames) {
  const Vec3 spacing = info.spacing_or_one();
  const Vec3 origin = info.position({0, 0, first_frame});
  std::string text = fmt::format(
      "ImageJ=1.53t\nimages={0}\nslices={0}\nunit={6}\nspacing={1}\nloop=false\nxorigin={2}\nyorigin={3}\nzorigin={4}\n"
      "value_unit={5}\n",
      frames, spacing.z, -origin.x / spacing.x, -origin.y / spacing.y, -origin.z / spacing.z, info.scale.unit,
      info.in_pixels ? "pixel" : "mm");
  if (info.scale.is_identity()) return text;
  text += fmt::format("value_slope={}\nvalue_intercept={}\n", info.scale.slope, info.scale.intercept);
  // ImageJ shifts signed pixels by 32768 as it reads them, so its own calibration suits only unsigned ones.
  if (info.type == PixelType::int16) return text;
  return text + fmt::format("cf=0\nc0={}\nc1={}\nvunit={}\n", info.scale.intercept, info.scale.slope, info.scale.unit);
}

PageLayout read_imagej_description(std::string_view text, double x_per_unit, double y_per_unit, ImageInfo& info) {
  std::map<std::string_view, std::string_view> keys;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t equals = line.find('=');
    if (equals != std::string_view::npos) keys[line.substr(0, equals)] = line.substr(equals + 1);
  }
  const auto number = [&](const char* key, double otherwise) { return parse_number(keys[key]).value_or(otherwise); };
  info.ours = keys.contains("value_unit");
  const bool in_pixels = info.ours && keys["unit"] == "pixel";
  const std::optional<double> mm = in_pixels ? 1 : millimetres_in(keys["unit"]);
  if (mm && x_per_unit > 0 && y_per_unit > 0) {
    const auto unit = [&](const char* key) { return millimetres_in(keys[key]).value_or(*mm); };
    const Vec3 spacing{*mm * (1 / x_per_unit), unit("yunit") * (1 / y_per_unit), unit("zunit") * number("spacing", 1)};
    info.spacing = spacing;
    if (keys.contains("xorigin")) {
      info.origin = {-number("xorigin", 0) * spacing.x, -number("yorigin", 0) * spacing.y,
                     -number("zorigin", 0) * spacing.z};
    }
  }
  if (in_pixels) info.move_lengths_to_pixels();
  if (number("cf", -1) == 0 && info.type != PixelType::int16) {
    info.scale = {number("c1", 1), number("c0", 0), std::string(keys["vunit"])};
  }
  if (info.ours) {
    info.scale = {number("value_slope", 1), number("value_intercept", 0), std::string(keys["value_unit"])};
  }
  const auto count = [&](const char* key) { return static_cast<Index>(std::clamp(number(key, 1), 1.0, 1e12)); };
  return {
      .images = count("images"), .channels = count("channels"), .slices = count("slices"), .times = count("frames")};
}

}  // namespace tomonest::io
