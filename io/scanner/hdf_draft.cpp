#include <fmt/format.h>

#include <algorithm>

#include "io/image/adapters.hpp"
#include "io/scanner/draft.hpp"
#include "io/scanner/folder.hpp"
#include "io/scanner/hdf_scan.hpp"
#include "io/scanner/image_groups.hpp"

namespace tomonest::io {

namespace {

/// In a file of no known layout, names tell. Returns the datasets of `role` whose frames have the projections' size.
std::vector<std::string> datasets_named(Role role, const std::vector<HdfEntry>& entries, const HdfScan& scan,
                                        const ImageInfo& info) {
  std::vector<std::string> names;
  for (const HdfEntry& entry : entries) {
    const std::vector<Index>& sides = entry.sides;
    const bool fits = sides.size() >= 2 && sides.back() == info.size[0] && sides[sides.size() - 2] == info.size[1];
    if (fits && entry.name != scan.data && role_in(entry.name) == role) names.push_back(entry.name);
  }
  return names;
}

}  // namespace

void draft_hdf(const fs::path& file, Draft& draft) {
  const HdfPath path = HdfPath::parse(file.string()).value_or(HdfPath{});
  const HdfScan datasets = find_hdf_scan(path);
  draft.origin = fmt::format("an HDF5 file ({})", datasets.format);
  const auto inside = [&](const std::string& dataset) {
    return draft.path(path.file.parent_path(), path.file.filename().string() + ":" + dataset);
  };
  std::shared_ptr<const Image> stack = open_hdf({path.file, datasets.data});
  if (datasets.sinograms) stack = views_of_sinograms(stack);
  const ImageInfo& info = stack->info();
  draft.set("projections.files", inside(datasets.data),
            fmt::format("{} frames of {} x {} {}", info.size[2], info.size[0], info.size[1], name_of(info.type)));
  if (datasets.sinograms) draft.set("projections.layout", Node::word("sinograms"), "by the axes that the file states");
  for (const auto& [key, dataset] : {std::pair{"projections.flats", datasets.flats},
                                     {"projections.darks", datasets.darks},
                                     {"projections.image_key", datasets.image_key}}) {
    if (!dataset.empty()) draft.set(key, inside(dataset));
  }
  draft.orient(read_detector_flips(path.file, datasets));
  const std::vector<double> kinds =
      datasets.image_key.empty() ? std::vector<double>() : read_image_key({path.file, datasets.image_key});
  draft.views = kinds.empty() ? info.size[2] : std::count(kinds.begin(), kinds.end(), 0);
  if (datasets.flats.empty() && std::count(kinds.begin(), kinds.end(), 1) == 0) {
    const std::vector<HdfEntry> entries = list_hdf_datasets(path.file);
    std::vector<std::string> flats = datasets_named(Role::flats, entries, datasets, info);
    const std::vector<std::string> darks = datasets_named(Role::darks, entries, datasets, info);
    const auto is_beside = [&](const std::string& name) {
      return fs::path(name).parent_path() == fs::path(datasets.data).parent_path();
    };
    if (datasets.darks.empty() && darks.size() == 1 && is_beside(darks[0]))
      draft.guess("projections.darks", inside(darks[0]), "by its name");
    if (flats.size() == 1 && is_beside(flats[0])) {
      draft.guess("projections.flats", inside(flats[0]), "by its name");
    } else {
      std::vector<fs::path> beside = files_near(path.file.parent_path());
      std::erase(beside, path.file);
      std::ranges::copy(flats_by_name(beside), std::back_inserter(flats));
      draft.without_flats(flats, "the file has no flats");
    }
  }

  draft.guess("geometry.beam", Node::word("parallel"),
              "these files come from synchrotrons; a cone needs the two distances too");
  if (const auto pixel = read_hdf_pixel_mm(path.file, datasets)) {
    const auto [width, height] = *pixel;
    draft.number("geometry.pixel_mm", width, datasets.pixel_width, "");
    if (height != width) draft.set("geometry.pixel_mm", Node::numbers({width, height}), datasets.pixel_width);
  } else {
    draft.warnings.emplace_back(
        "the file gives no pixel size with a unit; add geometry.pixel_mm, or lengths are in pixels");
  }
  if (datasets.angles.empty()) {
    draft.unknown("geometry.angles_deg", fmt::format("as in {{start: 0, arc: 180, count: {}}}", draft.views));
  } else {
    draft.set("geometry.angles_deg", inside(datasets.angles));
  }
  draft.leave_to_alignment();
  draft.offer_paganin(read_hdf_energy_kev(path.file, datasets), read_hdf_distance_mm(path.file, datasets));
}

}  // namespace tomonest::io
