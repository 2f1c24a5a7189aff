#include <fmt/format.h>

#include "io/scanner/folder.hpp"
#include "io/scanner/image_groups.hpp"
#include "io/scanner/vendors.hpp"
#include "io/text/patterns.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace {

std::string pattern_of(const ConeScanner& scanner, Index digits) {
  std::string pattern = escape_pattern(scanner.prefix);
  for (Index i = 0; i < digits; ++i) pattern += "[0-9]";
  return pattern + ".tif";
}

Index count_files(const fs::path& pattern) {
  try {
    return std::ssize(expand(pattern));
  } catch (const InputError&) {
    return 0;
  }
}

}  // namespace

Index draft_cone(const ConeScanner& scanner, Draft& draft) {
  // A fixed count of digits leaves out the other TIFFs that share the prefix.
  Index digits = scanner.digits > 0 ? scanner.digits : 5;
  Index found = count_files(scanner.folder / pattern_of(scanner, digits));
  for (Index other = 1; scanner.digits == 0 && other <= 8; ++other) {
    const Index count = count_files(scanner.folder / pattern_of(scanner, other));
    if (count > found) std::tie(found, digits) = std::pair{count, other};
  }
  draft.set("projections.files", draft.path(scanner.folder, pattern_of(scanner, digits)),
            fmt::format("{} images", found));
  draft.views = found;
  if (found == 0) {
    draft.warnings.push_back(
        fmt::format("no projections named {}*.tif are in {}", scanner.prefix, scanner.folder.string()));
  } else if (scanner.images && found != *scanner.images && found != *scanner.images + 1) {
    draft.warnings.push_back(
        fmt::format("the scanner's file speaks of {} projections, but {} are there", *scanner.images, found));
  }

  const auto [white, to_axis, to_detector, pixel, step] = scanner.keys;
  const auto take = [&](const char* key, const std::string& pattern) {
    const Index count = pattern.empty() ? 0 : count_files(scanner.folder / pattern);
    if (count > 0) draft.set(key, draft.path(scanner.folder, pattern), fmt::format("{} images", count));
    return count > 0;
  };
  take("projections.darks", scanner.darks);
  if (scanner.white_level.value_or(0) > 0) {
    draft.number("projections.white_level", scanner.white_level, white, "");
  } else if (!take("projections.flats", scanner.flats)) {
    std::vector<fs::path> others = found > 0 ? files_near(scanner.folder) : std::vector<fs::path>();
    // A scan may itself be called "white".
    std::erase_if(others, [&](const fs::path& file) {
      return role_in(scanner.prefix) && file.filename().string().starts_with(scanner.prefix);
    });
    draft.without_flats(flats_by_name(others), "the file gives no level of air");
  }
  draft.number("geometry.source_to_axis_mm", scanner.source_to_axis_mm, to_axis,
               "from the source to the rotation axis");
  draft.number("geometry.source_to_detector_mm", scanner.source_to_detector_mm, to_detector,
               "from the source to the detector");
  draft.number("geometry.pixel_mm", scanner.pixel_mm, pixel, "a pixel's size on the detector");
  if (scanner.step_deg.value_or(0) != 0) {
    draft.guess("geometry.angles_deg",
                Node::map({{"start", Node::number(scanner.start_deg)}, {"step", Node::number(*scanner.step_deg)}}),
                fmt::format("from {}; the sense of rotation is unconfirmed", step));
  } else {
    draft.unknown("geometry.angles_deg", "as in {start: 0, arc: 360}");
  }
  draft.leave_to_alignment();
  return found;
}

}  // namespace tomonest::io
