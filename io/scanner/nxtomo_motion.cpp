#include <fmt/format.h>

#include <algorithm>

#include "io/scanner/hdf_scan.hpp"
#include "io/text/text_file.hpp"
#include "io/text/words.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {

namespace {

/// In NeXus' frame x is level, y points up and z runs with the beam. In that of ESRF's entries before version 2, x runs
/// with the beam, y is level and z points up.
bool has_esrf_frame(const fs::path& file, const HdfScan& scan) {
  const HdfPath entry{file, scan.sample.substr(0, scan.sample.rfind("/sample/"))};
  const std::string frame = read_hdf_attribute(entry, "NeXus_Coordinate_System");
  if (!frame.empty()) return frame == "esrf";
  const std::string version = read_hdf_attribute(entry, "version");
  return parse_number(version.substr(0, version.find('.'))).value_or(2) < 2;
}

}  // namespace

Orientation read_detector_flips(const fs::path& file, const HdfScan& scan) {
  Orientation flips;
  if (scan.detector.empty()) return flips;
  const std::string group = scan.detector + "transformations";
  for (const std::string& name : list_hdf_group({file, group})) {
    const HdfPath path{file, group + "/" + name};
    if (!hdf_dataset_exists(path) || read_hdf_attribute(path, "transformation_type") != "rotation") continue;
    const double angle = std::abs(std::remainder(read_hdf_angles(path)[0], 360));
    const Vec3 axis = read_hdf_vector_attribute(path).value_or(Vec3{});
    // A smaller turn is the detector's roll, which alignment finds.
    if (angle < 45) continue;
    if (angle != 180 || std::abs(axis.x) + std::abs(axis.y) + std::abs(axis.z) != 1) {
      throw InputError(
          fmt::format("{} turns the detector by {} degrees, which is not applied; state what the images "
                      "need in projections.transpose and projections.flip",
                      path.text(), angle));
    }
    const auto [level, up] = has_esrf_frame(file, scan) ? std::pair{axis.y, axis.z} : std::pair{axis.x, axis.y};
    flips.flip_columns ^= level == 0;
    flips.flip_rows ^= up == 0;
  }
  if (flips != Orientation{}) return flips;
  const auto is_set = [&](const char* name) {
    const HdfPath path{file, scan.detector + name};
    return hdf_dataset_exists(path) && read_hdf_numbers(path).values[0] != 0;
  };
  return {.flip_columns = is_set("x_flipped"), .flip_rows = is_set("y_flipped")};
}

std::optional<Translation> read_translation(const fs::path& file, const HdfScan& scan, const std::vector<Index>& frames,
                                            Index frame_count, double tolerance_mm) {
  std::optional<Translation> found;
  for (const std::string name : {"x_translation", "y_translation", "z_translation"}) {
    const HdfPath path{file, scan.sample + name};
    if (scan.sample.empty() || !hdf_dataset_exists(path)) continue;
    const HdfNumbers places = read_hdf_numbers(path);
    if (std::ssize(places.values) != frame_count) continue;
    Translation translation{.name = path.text()};
    const double middle = (places.values[frames.front()] + places.values[frames.back()]) / 2;
    for (const Index frame : frames)
      translation.mm.push_back((places.values[frame] - middle) * millimetres_in(places.units).value_or(1));
    const auto [low, high] = std::minmax_element(translation.mm.begin(), translation.mm.end());
    translation.travel_mm = *high - *low;
    if (!(translation.travel_mm > tolerance_mm)) continue;
    // To NeXus y points up, and to many of its writers z does.
    if (name == "x_translation" || (name == "y_translation" && has_esrf_frame(file, scan)) || found) {
      throw InputError(fmt::format(
          "{}: the sample moves by {:.4g} mm during the scan, and only a translation along the axis is applied. "
          "geometry.vectors can express the others",
          path.text(), translation.travel_mm));
    }
    found = std::move(translation);
  }
  return found;
}

}  // namespace tomonest::io
