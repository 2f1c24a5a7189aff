#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "io/scanner/vendors.hpp"
#include "io/text/table.hpp"
#include "io/text/text_file.hpp"
#include "io/text/words.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace {

constexpr std::string_view kNikonSection = "XTekCT";

/// An angle list beside the file can differ from it in sign and in start, so only its unevenness is taken from it.
void use_uneven_angles(const fs::path& path, const ConeScanner& scanner, Index images, Draft& draft) {
  const fs::path stem = path.parent_path() / path.stem();
  for (const fs::path& list : {fs::path(stem.string() + ".ang"), fs::path(stem.string() + "_ctdata.txt"),
                               path.parent_path() / "_ctdata.txt"}) {
    if (!fs::is_regular_file(list) || !scanner.step_deg || images < 2) continue;
    draft.guard.protect(list);
    const std::string text = read_utf8(list);
    const std::vector<std::string_view> lines = split(text, '\n');
    // Blank lines stand in for the headings above the last, so that errors keep their line numbers.
    const std::size_t skipped = has_ending(list, ".ang") || lines.size() < 3 ? 0 : 2;
    const std::vector<double> listed =
        parse_angles(std::string(skipped, '\n') + text.substr(lines[skipped].data() - text.data()), list.string());
    if (std::ssize(listed) < images) return;
    const double sign = std::remainder(listed[1] - listed[0], 360) * *scanner.step_deg < 0 ? -1 : 1;
    std::vector<Node> angles;
    bool uneven = false;
    for (Index i = 0; i < images; ++i) {
      const double turned = sign * (listed[i] - listed[0]);
      uneven = uneven || std::abs(std::remainder(turned - static_cast<double>(i) * *scanner.step_deg, 360)) >
                             0.25 * std::abs(*scanner.step_deg);
      angles.push_back(Node::word(fmt::format("{:.5f}", scanner.start_deg + turned)));
    }
    if (uneven)
      draft.guess("geometry.angles_deg", Node::list(angles),
                  "from " + list.filename().string() + ", whose steps differ from AngularStep");
    return;
  }
}

/// The scanner's software takes Scale times a polynomial of the line integral.
void draft_beam_hardening(const Ini& ini, Draft& draft) {
  const std::string section =
      ini.section_with("CoefX1").empty() ? std::string(kNikonSection) : ini.section_with("CoefX1");
  const double scale = ini.positive(section, "Scale").value_or(1);
  std::vector<double> terms;
  for (int power = 0; power <= 4; ++power)
    terms.push_back(scale * ini.number(section, fmt::format("CoefX{}", power)).value_or(power == 1 ? 1 : 0));
  while (!terms.empty() && terms.back() == 0) terms.pop_back();
  if (terms.size() < 2) {
    draft.warnings.emplace_back("CoefX1 to CoefX4 are all 0, which would empty the volume, so they are not used");
  } else if (terms != std::vector<double>{0, 1}) {
    draft.set("corrections.beam_hardening", Node::numbers(terms), "CoefX0 to CoefX4, times Scale");
  }
}

}  // namespace

std::string nikon_images(const Ini& ini, const fs::path& path) {
  for (const char* key : {"InputName", "Name"}) {
    if (!ini.text(kNikonSection, key).empty()) return ini.text(kNikonSection, key);
  }
  return path.stem().string();
}

void draft_nikon(const Ini& ini, const fs::path& path, Draft& draft) {
  draft.origin = "a Nikon .xtekct";
  if (ini.has_section("XTekHelix") || has_ending(path, "helixct") || has_ending(path, ".xtekhelix")) {
    throw InputError(path.string() +
                     ": the keys of a helical scan are not known; write its config with geometry.helix_mm_per_turn");
  }
  if (!ini.has_section(kNikonSection)) throw InputError(path.string() + ":1: there is no [XTekCT] section");
  const std::string units = ini.text(kNikonSection, "Units");
  const std::optional<double> unit = units.empty() ? 1 : millimetres_in(units);
  if (!unit) ini.fail(kNikonSection, "Units", "this is not a known unit of length");
  const auto length = [&](const char* key) {
    const std::optional<double> value = ini.positive(kNikonSection, key);
    return value ? std::optional(*value * *unit) : std::nullopt;
  };

  ConeScanner scanner{
      .folder = path.parent_path(),
      .prefix = nikon_images(ini, path) + ini.text(kNikonSection, "InputSeparator"),
      .images = ini.count(kNikonSection, "Projections"),
      .white_level = ini.number(kNikonSection, "WhiteLevel"),
      .source_to_axis_mm = length("SrcToObject"),
      .source_to_detector_mm = length("SrcToDetector"),
      .pixel_mm = length("DetectorPixelSizeX"),
      .step_deg = ini.number(kNikonSection, "AngularStep"),
      .start_deg = ini.number(kNikonSection, "InitialAngle").value_or(0) - 180,
      .keys = {"WhiteLevel", "SrcToObject", "SrcToDetector", "DetectorPixelSizeX", "InitialAngle and AngularStep"}};
  // The folder is often a path on the scanner's own PC, of which only the last part can still be true.
  std::string inner = ini.text(kNikonSection, "InputFolderName");
  std::replace(inner.begin(), inner.end(), '\\', '/');
  while (inner.ends_with('/')) inner.pop_back();
  std::error_code fault;
  for (const fs::path& folder : {fs::path(inner).filename(), fs::path(inner)}) {
    if (!folder.empty() && fs::is_directory(path.parent_path() / folder, fault))
      scanner.folder = path.parent_path() / folder;
  }
  const Index images = draft_cone(scanner, draft);
  draft.guess("projections.flip", Node::list({Node::word("columns"), Node::word("rows")}),
              "Nikon's images are upside down against our frame; this only turns the volume");
  use_uneven_angles(path, scanner, images, draft);
  draft_beam_hardening(ini, draft);

  const std::optional<double> height = length("DetectorPixelSizeY");
  if (height && scanner.pixel_mm && *height != *scanner.pixel_mm) {
    draft.set("geometry.pixel_mm", Node::numbers({*scanner.pixel_mm, *height}), "DetectorPixelSizeX and Y");
  }
  const double lift = ini.number(kNikonSection, "DetectorOffsetY").value_or(0) * *unit;
  const std::optional<Index> rows = ini.count(kNikonSection, "DetectorPixelsY");
  if (lift != 0 && rows && height) {
    draft.guess("geometry.central_row", Node::number(0.5 * static_cast<double>(*rows - 1) - lift / *height),
                "from DetectorOffsetY, whose sign is unconfirmed");
  }
  if (const double tilt = ini.number(kNikonSection, "ObjectTilt").value_or(0); std::abs(tilt) > 0.05) {
    draft.warnings.push_back(
        fmt::format("ObjectTilt ({} degrees toward the source) is not applied; geometry.vectors can express it", tilt));
  }
  if (lower_case(ini.text("CTPro", "Shuttling")) == "true") {
    draft.warnings.emplace_back("Shuttling is on; the images are taken to be shifted back already");
  }
}

}  // namespace tomonest::io
