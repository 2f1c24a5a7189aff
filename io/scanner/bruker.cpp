#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "io/scanner/vendors.hpp"
#include "io/text/text_file.hpp"
#include "io/text/words.hpp"
#include "reconstruction/core/error.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest::io {
namespace {

constexpr std::string_view kBrukerSection = "Acquisition";

void refuse_other_trajectories(const Ini& ini) {
  const auto word = [&](const char* key) { return lower_case(ini.text(kBrukerSection, key)); };
  if (!word("Scanning Trajectory").empty() && word("Scanning Trajectory") != "round") {
    ini.fail(kBrukerSection, "Scanning Trajectory",
             "the keys of a helical (spiral) scan are not known; write its config with geometry.helix_mm_per_turn");
  }
  if (ini.number(kBrukerSection, "Number Of Horizontal Offset Positions").value_or(1) > 1) {
    ini.fail(kBrukerSection, "Number Of Horizontal Offset Positions",
             "this scan is stitched from several detector positions, which is not supported");
  }
}

void draft_height(const Ini& ini, Draft& draft) {
  std::string height = ini.text(kBrukerSection, "Scanning position");
  if (height.ends_with("mm")) height.resize(height.size() - 2);
  std::replace(height.begin(), height.end(), ',', '.');
  if (const std::optional<double> mm = parse_number(trim(height))) {
    draft.guess("geometry.height_mm", Node::number(*mm),
                "Scanning position; its sign is unconfirmed, and stitch checks it");
  } else {
    draft.unknown("geometry.height_mm", "this part's place in its stack; the log has no Scanning position in mm");
  }
  draft.notes.emplace_back("this is one part of a connected scan; tomonest stitch joins the parts' volumes");
}

}  // namespace

void draft_bruker(const Ini& ini, const fs::path& path, Draft& draft) {
  draft.origin = "a Bruker SkyScan .log";
  if (!ini.has_section(kBrukerSection)) throw InputError(path.string() + ":1: there is no [Acquisition] section");
  refuse_other_trajectories(ini);
  const std::string prefix = ini.text(kBrukerSection, "Filename Prefix");
  ConeScanner scanner{.folder = path.parent_path(),
                      .prefix = prefix.empty() ? path.stem().string() : prefix,
                      .digits = std::min<Index>(ini.count(kBrukerSection, "Filename Index Length").value_or(0), 16),
                      .images = ini.count(kBrukerSection, "Number Of Files"),
                      .white_level = ini.number(kBrukerSection, "Reference Intensity"),
                      .source_to_axis_mm = ini.positive(kBrukerSection, "Object to Source (mm)"),
                      .source_to_detector_mm = ini.positive(kBrukerSection, "Camera to Source (mm)"),
                      .step_deg = ini.number(kBrukerSection, "Rotation Step (deg)"),
                      .keys = {"Reference Intensity", "Object to Source", "Camera to Source",
                               "Image Pixel Size, magnified", "Rotation Step and Rotation Direction"}};
  const std::optional<double> at_object = ini.positive(kBrukerSection, "Image Pixel Size (um)");
  if (at_object && scanner.source_to_axis_mm && scanner.source_to_detector_mm) {
    scanner.pixel_mm = *at_object / 1000 * *scanner.source_to_detector_mm / *scanner.source_to_axis_mm;
  }
  if (scanner.step_deg && lower_case(ini.text(kBrukerSection, "Rotation Direction")) == "cw")
    scanner.step_deg = -*scanner.step_deg;
  draft_cone(scanner, draft);
  if (scanner.white_level.value_or(0) > 0) {
    draft.guess("projections.white_level", Node::number(scanner.white_level.value_or(0)),
                "Reference Intensity is probably the level of air");
  }
  if (const std::optional<double> line = ini.number(kBrukerSection, "Optical Axis (line)")) {
    const std::optional<Index> rows = ini.count(kBrukerSection, "Number Of Rows");
    const std::string other =
        rows ? fmt::format("; from the last it would be {}", static_cast<double>(*rows - 1) - *line) : "";
    draft.guess("geometry.central_row", Node::number(*line), "Optical Axis, taken to count from the first row" + other);
  }
  const std::string movement = lower_case(ini.text(kBrukerSection, "Random Movement"));
  if (movement.starts_with("on") || parse_number(movement).value_or(0) != 0)
    draft.warnings.emplace_back("Random Movement is on; the images are taken to be shifted back already");
  if (!bruker_part(scanner.prefix).empty()) draft_height(ini, draft);
}

std::string bruker_part(const std::string& name) {
  const std::size_t tilde = name.rfind('~');
  if (tilde == std::string::npos) return "";
  return name.substr(tilde + 1, name.find_first_not_of(kDigits, tilde + 1) - tilde - 1);
}

}  // namespace tomonest::io
