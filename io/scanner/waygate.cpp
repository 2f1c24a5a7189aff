#include <fmt/format.h>

#include <optional>

#include "io/file.hpp"
#include "io/scanner/vendors.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {

void draft_waygate(const Ini& ini, const fs::path& path, Draft& draft) {
  draft.origin = "a Waygate .pca";
  if (!ini.has_section("Geometry")) throw InputError(path.string() + ":1: there is no [Geometry] section");
  if (ini.number("Helixscan", "Active").value_or(0) != 0)
    ini.fail("Helixscan", "Active",
             "the keys of a helical scan are not known; write its config with geometry.helix_mm_per_turn");
  ConeScanner scanner{.folder = path.parent_path(),
                      .prefix = path.stem().string(),
                      .images = ini.count("CT", "NumberImages"),
                      .white_level = ini.number("Image", "FreeRay"),
                      .source_to_axis_mm = ini.positive("Geometry", "FOD"),
                      .source_to_detector_mm = ini.positive("Geometry", "FDD"),
                      .keys = {"FreeRay", "FOD", "FDD", "VoxelSizeX, magnified", "RotationSector and NumberImages"}};
  const std::optional<double> voxel = ini.positive("Geometry", "VoxelSizeX");
  if (voxel && scanner.source_to_axis_mm && scanner.source_to_detector_mm) {
    scanner.pixel_mm = *voxel * *scanner.source_to_detector_mm / *scanner.source_to_axis_mm;
  }
  const std::optional<double> sector = ini.number("CT", "RotationSector");
  if (sector && scanner.images) scanner.step_deg = *sector / static_cast<double>(*scanner.images);
  for (const fs::path& entry : entries_of(scanner.folder)) {
    const std::string name = entry.filename().string();
    if (name.starts_with(scanner.prefix + "_0") && has_ending(name, ".tif")) scanner.prefix += '_';
  }
  draft_cone(scanner, draft);

  const std::optional<double> row = ini.number("Geometry", "cy");
  if (row.value_or(0) > 0)
    draft.guess("geometry.central_row", Node::number(row.value_or(0)), "cy, taken to count from the first row");
  const double type = ini.number("CT", "Type").value_or(0);
  if (type == 4 || ini.number("Multiscan", "Active").value_or(0) != 0) {
    draft.warnings.emplace_back(
        "this is one part of a Multiscan; give each part its geometry.height_mm, and join their volumes with tomonest "
        "stitch");
  } else if (type != 0) {
    draft.warnings.push_back(fmt::format("the scan's Type is {}, not 0; it is taken as a plain circular scan", type));
  }
  if (ini.number("DetectorShift", "Enable").value_or(0) != 0 ||
      ini.number("DetectorShift", "Active").value_or(0) != 0) {
    draft.notes.emplace_back("DetectorShift is on; the images are taken to be shifted back already");
  }
}

}  // namespace tomonest::io
