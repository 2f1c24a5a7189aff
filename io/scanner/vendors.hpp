#pragma once

#include <array>
#include <optional>

#include "io/scanner/draft.hpp"
#include "io/text/ini.hpp"

// Each fills a draft from a scanner's file at `path`, whose contents are `ini`. See docs/scanners.md.
namespace tomonest::io {

void draft_nikon(const Ini& ini, const fs::path& path, Draft& draft);
void draft_bruker(const Ini& ini, const fs::path& path, Draft& draft);
void draft_waygate(const Ini& ini, const fs::path& path, Draft& draft);
void draft_tescan(const Ini& ini, const fs::path& path, Draft& draft);

/// The digits of a part of a connected Bruker scan, as "01" for "bone_~01". Empty for any other name.
std::string bruker_part(const std::string& name);

/// The name that a Nikon scan's images start with.
std::string nikon_images(const Ini& ini, const fs::path& path);

/// What every cone-beam scanner's file says, in our terms. Absent values are left for the user.
struct ConeScanner {
  fs::path folder;
  /// The images are `prefix`, `digits` digits (any number if 0) and ".tif".
  std::string prefix;
  Index digits = 0;
  std::optional<Index> images;
  std::optional<double> white_level, source_to_axis_mm, source_to_detector_mm, pixel_mm, step_deg;
  double start_deg = 0;
  /// The file's keys for white level, the two distances, pixel and step, for comments.
  std::array<const char*, 5> keys{};
  /// The patterns of the flats and of the darks, if the scanner saves any.
  std::string flats, darks;
};

/// Returns the number of images found.
Index draft_cone(const ConeScanner& scanner, Draft& draft);

}  // namespace tomonest::io
