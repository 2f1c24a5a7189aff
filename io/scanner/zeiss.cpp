#include <fmt/format.h>

#include "io/formats/open.hpp"
#include "io/formats/txrm.hpp"
#include "io/scanner/draft.hpp"
#include "io/text/text_file.hpp"

namespace tomonest::io {

void draft_zeiss(const fs::path& path, Draft& draft) {
  draft.origin = "a Zeiss .txrm";
  const ImageInfo info = open_image(path)->info();
  const TxrmScan scan = read_txrm(path);
  const Node own = draft.path(path.parent_path(), path.filename().string());
  const std::unique_ptr<Image> flats = open_txrm_flats(path);
  draft.set("projections.files", own,
            fmt::format("{} views of {} x {} {}, and {} flats", info.size[2], info.size[0], info.size[1],
                        name_of(info.type), flats ? flats->info().size[2] : 0));
  if (!flats) draft.without_flats({}, "the file has no flats");
  if (scan.planned != info.size[2])
    draft.warnings.push_back(fmt::format("the scan was aborted after {} of its {} views", info.size[2], scan.planned));

  // The file's numbers are float32.
  const auto number = [&](const char* key, std::optional<double> value, const char* source) {
    draft.number(key, value > 0 ? parse_number(fmt::format("{:.7g}", *value)) : std::nullopt, source,
                 "the file does not give it");
  };
  const double to_detector_mm = scan.source_to_axis_mm + scan.axis_to_detector_mm;
  if (to_detector_mm == 0) {
    draft.set("geometry.beam", Node::word("parallel"), "by XrayGeometry, or by the distances");
    number("geometry.pixel_mm", scan.pixel_mm, "PixelSize");
  } else {
    number("geometry.source_to_axis_mm", scan.source_to_axis_mm, "StoRADistance");
    number("geometry.source_to_detector_mm", to_detector_mm, "StoRADistance and DtoRADistance");
    number("geometry.pixel_mm", scan.pixel_mm.value_or(0) * to_detector_mm / scan.source_to_axis_mm,
           "PixelSize, magnified");
  }
  draft.guess("geometry.angles_deg", own, "the sense of rotation is unconfirmed");
  if (!scan.shifts.empty()) draft.guess("geometry.shifts", own, "X-Shifts and Y-Shifts; their sign is unconfirmed");
  draft.align_if_it_can(scan.angles_deg, info.size[0]);
  if (scan.center_shift.value_or(0) != 0)
    draft.notes.push_back(fmt::format(
        "the file's CenterShift is {:.2f} pixels; its sign is disputed, so it is not used", *scan.center_shift));
}

}  // namespace tomonest::io
