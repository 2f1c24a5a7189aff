#include <fmt/format.h>

#include <cmath>

#include "io/formats/series.hpp"
#include "io/scanner/vendors.hpp"
#include "io/text/patterns.hpp"

namespace tomonest::io {
namespace {

constexpr std::string_view kTescanSection = "CT-parameters IN";

/// The mean squared difference, without that of the levels.
double distance(const fs::path& first, const fs::path& second) {
  const std::unique_ptr<Image> stack = open_stack({first, second});
  const std::vector<float> pixels = stack->values(stack->info().box());
  const std::size_t count = pixels.size() / 2;
  double sum = 0;
  double squares = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double difference = pixels[i] - pixels[count + i];
    sum += difference;
    squares += difference * difference;
  }
  return (squares - sum * sum / static_cast<double>(count)) / static_cast<double>(count);
}

/// In a whole turn. If the last image repeats the first, it lies one step from the second, and otherwise two.
bool last_repeats_first(const std::vector<fs::path>& files) {
  const std::size_t last = files.size() - 1;
  const double one_step = distance(files[0], files[1]) + distance(files[last - 1], files[last]);
  const double two_steps = distance(files[0], files[2]) + distance(files[last - 2], files[last]);
  const double across = distance(files[last], files[1]) + distance(files[last - 1], files[0]);
  return across < (one_step + two_steps) / 2;
}

}  // namespace

void draft_tescan(const Ini& ini, const fs::path& path, Draft& draft) {
  draft.origin = "Tescan's settings";
  if (!ini.has_section(kTescanSection)) ini.fail(kTescanSection, "[CT-parameters IN]", "there is no such section");
  const auto anywhere = [&](const char* key) { return ini.number(ini.section_with(key), key); };
  constexpr const char* kBinned = "Binned pixelsize (mm)";
  const std::optional<double> binned = ini.positive(ini.section_with(kBinned), kBinned);
  const ConeScanner scanner{.folder = path.parent_path(),
                            .prefix = "scan_",
                            .images = ini.count(ini.section_with("total projections"), "total projections"),
                            .source_to_axis_mm = ini.positive(kTescanSection, "SOD"),
                            .source_to_detector_mm = ini.positive(kTescanSection, "SDD"),
                            .pixel_mm = binned ? binned : ini.positive(kTescanSection, "Pixel size"),
                            .keys = {"", "SOD", "SDD", binned ? kBinned : "Pixel size", ""},
                            .flats = "io*.tif",
                            .darks = "di*.tif"};
  const Index found = draft_cone(scanner, draft);
  if (const std::optional<double> row = ini.number(kTescanSection, "VC"); row > 0)
    draft.guess("geometry.central_row", Node::number(*row), "VC, taken to count from the first row");

  const double start = anywhere("CT start angle").value_or(ini.number(kTescanSection, "Start angle").value_or(0));
  const std::optional<double> stop =
      anywhere("CT stop angle") ? anywhere("CT stop angle") : ini.number(kTescanSection, "Last angle");
  // Of an aborted scan, the images do not reach the stop angle.
  const bool whole = found == 0 || !scanner.images || found == *scanner.images || found == *scanner.images + 1;
  if (!stop || *stop == start || !whole) return;
  const bool closes = std::remainder(*stop - start, 360) == 0 && found > 4;
  const bool reaches = !closes || last_repeats_first(expand(scanner.folder / "scan_[0-9]*.tif"));
  draft.guess("geometry.angles_deg",
              Node::map({{"start", Node::number(start)},
                         {reaches ? "last" : "arc", Node::number(reaches ? *stop : *stop - start)}}),
              fmt::format("{}; the sense of rotation is unconfirmed",
                          !closes   ? "the last image is taken to lie at the stop angle"
                          : reaches ? "the last image repeats the first"
                                    : "the last image lies a step before the first"));
}

}  // namespace tomonest::io
