#include <fmt/format.h>

#include <algorithm>

#include "io/scanner/draft.hpp"
#include "io/scanner/hdf_scan.hpp"
#include "io/text/text_file.hpp"

namespace tomonest::io {

void draft_hdf(const fs::path& file, Draft& draft) {
  const HdfPath path = HdfPath::parse(file.string()).value_or(HdfPath{});
  const HdfScan datasets = find_hdf_scan(path);
  draft.origin = fmt::format("an HDF5 file ({})", datasets.format);
  const auto inside = [&](const std::string& dataset) {
    return draft.path(path.file.parent_path(), path.file.filename().string() + ":" + dataset);
  };
  const ImageInfo info = open_hdf({path.file, datasets.data})->info();
  draft.set("projections.files", inside(datasets.data),
            fmt::format("{} frames of {} x {} {}", info.size[2], info.size[0], info.size[1], name_of(info.type)));
  for (const auto& [key, dataset] : {std::pair{"projections.flats", datasets.flats},
                                     {"projections.darks", datasets.darks},
                                     {"projections.image_key", datasets.image_key}}) {
    if (!dataset.empty()) draft.set(key, inside(dataset));
  }
  const std::vector<double> kinds =
      datasets.image_key.empty() ? std::vector<double>() : read_hdf_numbers({path.file, datasets.image_key}).values;
  if (datasets.flats.empty() && std::count(kinds.begin(), kinds.end(), 1) == 0)
    draft.guess("projections.white_level", Node::word("auto"), "the file has no flats");

  draft.guess("geometry.beam", Node::word("parallel"),
              "these files come from synchrotrons; a cone needs the two distances too");
  if (const std::optional<double> width = read_hdf_length_mm({path.file, datasets.pixel_width})) {
    const double height = read_hdf_length_mm({path.file, datasets.pixel_height}).value_or(*width);
    draft.number("geometry.pixel_mm", width, datasets.pixel_width, "");
    if (height != *width) draft.set("geometry.pixel_mm", Node::numbers({*width, height}), datasets.pixel_width);
  } else {
    draft.warnings.emplace_back("the file gives no pixel size; add geometry.pixel_mm, or a pixel counts as 1 mm");
  }
  if (datasets.angles.empty()) {
    draft.unknown("geometry.angles_deg", "as in {start: 0, arc: 180}");
  } else {
    draft.set("geometry.angles_deg", inside(datasets.angles));
  }
  draft.leave_to_alignment();
}

}  // namespace tomonest::io
