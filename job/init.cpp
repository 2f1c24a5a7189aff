#include "job/init.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "io/formats/formats.hpp"
#include "io/formats/open.hpp"
#include "io/scanner/folder.hpp"
#include "io/scanner/rtk.hpp"
#include "io/scanner/vendors.hpp"
#include "io/text/table.hpp"
#include "io/text/text_file.hpp"
#include "job/job.hpp"

namespace tomonest {
namespace {

enum class Kind { nikon, bruker, waygate, rtk, hdf, none };

/// `.log` and `.xml` are common endings, so those files must also look the part, unless the user named them.
Kind kind_of(const fs::path& path, bool named) {
  const auto mentions = [&](const char* word) {
    return named ||
           lower_case(io::decode_text(io::File::open(path).read_some(0, 65536))).find(word) != std::string::npos;
  };
  if (lower_case(path.extension().string()).starts_with(".xtek")) return Kind::nikon;
  if (io::has_ending(path, ".pca")) return Kind::waygate;
  if (io::has_ending(path, ".log") && (named || !io::has_ending(path, "_rec.log")) && mentions("[acquisition]"))
    return Kind::bruker;
  if (io::has_ending(path, ".xml") && mentions("rtkthreedcirculargeometry")) return Kind::rtk;
  return io::HdfPath::parse(path.string()) ? Kind::hdf : Kind::none;
}

/// The scanner's file that describes a folder, or nothing. Files in the folder itself go before deeper ones.
fs::path describing_file(const fs::path& folder, const std::vector<fs::path>& files) {
  std::map<std::pair<bool, Kind>, std::vector<std::string>> found;
  for (const fs::path& file : files) {
    const Kind kind = kind_of(file, false);
    if (kind == Kind::hdf) {
      try {
        io::find_hdf_scan({file, ""});
      } catch (const InputError&) {
        continue;  // such as the frames behind an NXtomo file's link
      }
    }
    if (kind != Kind::none) found[{file.parent_path() != folder, kind}].push_back(file.string());
  }
  if (found.empty()) return {};
  const std::vector<std::string>& best = found.begin()->second;
  if (best.size() > 1)
    throw InputError(fmt::format("{} holds several scans, which are not stitched; name one of {}", folder.string(),
                                 fmt::join(best, ", ")));
  return best[0];
}

void draft_hdf(const io::HdfPath& path, io::Draft& draft) {
  const io::HdfScan datasets = io::find_hdf_scan(path);
  draft.origin = fmt::format("an HDF5 file ({})", datasets.format);
  const auto inside = [&](const std::string& dataset) {
    return draft.path(path.file.parent_path(), path.file.filename().string() + ":" + dataset);
  };
  const io::ImageInfo info = io::open_hdf({path.file, datasets.data})->info();
  draft.set("projections.files", inside(datasets.data),
            fmt::format("{} frames of {} x {} {}", info.size[2], info.size[0], info.size[1], name_of(info.type)));
  for (const auto& [key, dataset] : {std::pair{"projections.flats", datasets.flats},
                                     {"projections.darks", datasets.darks},
                                     {"projections.image_key", datasets.image_key}}) {
    if (!dataset.empty()) draft.set(key, inside(dataset));
  }
  const std::vector<double> kinds =
      datasets.image_key.empty() ? std::vector<double>() : io::read_hdf_numbers({path.file, datasets.image_key}).values;
  if (datasets.flats.empty() && std::count(kinds.begin(), kinds.end(), 1) == 0)
    draft.guess("projections.white_level", "auto", "the file has no flats");

  draft.guess("geometry.beam", "parallel", "these files come from synchrotrons; a cone needs the two distances too");
  if (const std::optional<double> width = io::read_hdf_length_mm({path.file, datasets.pixel_width})) {
    const double height = io::read_hdf_length_mm({path.file, datasets.pixel_height}).value_or(*width);
    draft.number("geometry.pixel_mm", width, datasets.pixel_width, "");
    if (height != *width) draft.set("geometry.pixel_mm", io::format_numbers({*width, height}), datasets.pixel_width);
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

void draft_rtk(const fs::path& path, io::Draft& draft) {
  draft.origin = "RTK's geometry XML";
  const Index views = std::ssize(io::parse_rtk(io::read_text(path), path.string()));
  std::vector<fs::path> files = io::files_near(path.parent_path());
  // RTK's own reconstruction often lies beside its projections, as another stack.
  std::erase_if(files, [&](const fs::path& file) {
    const bool stack = io::has_ending(file, ".mha") || io::has_ending(file, ".mhd") || io::has_ending(file, ".nrrd");
    const Index frames = stack ? io::open_image(file)->info().size[2] : 1;
    return frames > 1 && frames != views;
  });
  if (io::draft_images(files, draft) != views)
    draft.unknown("projections.files", fmt::format("the {} projections", views));
  draft.set("geometry.rtk", draft.path(path.parent_path(), path.filename().string()), fmt::format("{} views", views));
  const bool has_pitch = std::any_of(files.begin(), files.end(), [](const fs::path& file) {
    return io::is_image_name(file) && !io::has_ending(file, ".tif") && !io::has_ending(file, ".tiff") &&
           !io::has_ending(file, ".png");
  });
  if (!has_pitch) draft.unknown("geometry.pixel_mm", "a pixel's size on the detector");
}

void draft_plain(const fs::path& path, const std::vector<fs::path>& files, io::Draft& draft) {
  draft.origin = "a folder of images";
  const Index views = io::draft_images(files, draft);
  if (views == 0)
    throw InputError(path.string() + " holds no series of projections and no scanner's file that is known");
  draft.guess("geometry.beam", "cone", "for a parallel beam write parallel, and delete the two distances");
  draft.unknown("geometry.source_to_axis_mm", "from the source to the rotation axis");
  draft.unknown("geometry.source_to_detector_mm", "from the source to the detector");
  draft.unknown("geometry.pixel_mm", "a pixel's size on the detector");
  draft.unknown("geometry.angles_deg", "for a full turn: {start: 0, arc: 360}");
  for (const fs::path& file : files) {
    const std::string name = lower_case(file.filename().string());
    if (io::is_image_name(file) || (name.find("angle") == std::string::npos &&
                                    name.find("theta") == std::string::npos && !io::has_ending(file, ".ang")))
      continue;
    try {
      if (std::ssize(io::parse_angles(io::read_text(file), name)) != views)
        throw InputError(name + " does not hold one angle for each view");
      draft.set("geometry.angles_deg", draft.path(file.parent_path(), file.filename().string()));
    } catch (const InputError& error) {
      draft.warnings.emplace_back(error.what());
    }
  }
  draft.leave_to_alignment();
}

void draft_file(const fs::path& path, io::Draft& draft) {
  const auto ini = [&] { return io::Ini(io::read_text(path, 16 * kMiB), path.string()); };
  switch (kind_of(path, true)) {
    case Kind::nikon: return io::draft_nikon(ini(), path, draft);
    case Kind::bruker: return io::draft_bruker(ini(), path, draft);
    case Kind::waygate: return io::draft_waygate(ini(), path, draft);
    case Kind::rtk: return draft_rtk(path, draft);
    case Kind::hdf: return draft_hdf(io::HdfPath::parse(path.string()).value_or(io::HdfPath{}), draft);
    case Kind::none: break;
  }
  io::File::open(path);
  draft_plain(path, {path}, draft);
}

void apply(const std::vector<std::string>& assignments, const fs::path& config, io::Draft& draft) {
  for (const std::string& assignment : assignments) {
    io::Document document(draft.text(), config);
    document.apply(assignment);
    const std::vector<std::string_view> parts = io::split(io::trim(io::split(assignment, '=')[0]), '.');
    if (parts.size() < 2) throw InputError(fmt::format("--set takes section.key=value, not '{}'", assignment));
    choose("--set", parts[0], {"projections", "geometry", "corrections", "volume", "reconstruction", "output"});
    const std::string key = fmt::format("{}.{}", parts[0], parts[1]);
    if (const io::Node* value = document.find(key)) {
      draft.set(key, value->to_flow());
    } else {
      draft.erase(key);
    }
  }
  if (draft.value("geometry.beam") != "parallel") return;
  for (const std::string& key : draft.unknown_keys()) {
    if (key.starts_with("geometry.source_to")) draft.erase(key);
  }
}

/// Tries the draft on the data, and notes what that shows.
void check_against_data(const fs::path& config, io::Draft& draft, const Observer& observer) {
  const io::Config settings(io::Document(draft.text(), config));
  const Observer quiet{{}, {}, observer.should_stop};
  try {
    const Job job(settings, quiet);
    if (!job.circular || !settings.geometry.unknowns.axis) return;
    const Alignment found = job.find_alignment(settings.geometry.unknowns, quiet);
    if (!found.doubt.empty()) draft.warnings.push_back("alignment has low confidence: " + found.doubt);
    if (found.axis_found)
      draft.set("geometry.axis_column", "auto", fmt::format("init found {:.2f} in the data", found.axis_column));
    if (found.sense == Sense::unknown) return;
    const std::string angles = found.sense == Sense::reversed ? job.changes_for(found).back().second
                                                              : draft.value("geometry.angles_deg").value_or("");
    draft.set("geometry.angles_deg", angles, "the data confirm this sense of rotation");
  } catch (const InputError& error) {
    draft.warnings.push_back(fmt::format("the config does not run yet: {}", error.what()));
  }
}

}  // namespace

io::Draft draft_config(const fs::path& scan, const fs::path& config, const std::vector<std::string>& assignments,
                       const Observer& observer) {
  io::Draft draft(config);
  if (fs::is_directory(scan)) {
    const fs::path folder = fs::canonical(scan);
    const std::vector<fs::path> files = io::files_near(folder);
    const fs::path described = describing_file(folder, files);
    if (described.empty()) {
      draft_plain(scan, files, draft);
    } else {
      draft_file(described, draft);
    }
  } else {
    draft_file(fs::absolute(scan), draft);
  }
  draft.set("output.volume", "volume.mha");
  apply(assignments, config, draft);
  if (draft.unknown_keys().empty()) check_against_data(config, draft, observer);
  return draft;
}

}  // namespace tomonest
