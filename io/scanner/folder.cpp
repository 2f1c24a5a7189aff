#include "io/scanner/folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "io/formats/formats.hpp"
#include "io/formats/hdf5.hpp"
#include "io/formats/open.hpp"
#include "io/scanner/image_groups.hpp"
#include "io/text/numbered_files.hpp"
#include "io/text/patterns.hpp"
#include "io/text/table.hpp"
#include "io/text/text_file.hpp"
#include "io/text/words.hpp"
#include "reconstruction/core/error.hpp"
#include "reconstruction/core/series.hpp"

namespace tomonest::io {
namespace {

/// The simplest pattern that matches the group and nothing else, or else its files one by one.
std::vector<Node> patterns_for(const ImageGroup& group, const Draft& draft) {
  const fs::path folder = group.files[0].parent_path();
  const std::string first = escape_pattern(group.files[0].filename().string());
  const std::size_t end = first.find_last_of("0123456789") + 1;
  const std::size_t begin = end == 0 ? 0 : first.find_last_not_of("0123456789", end - 1) + 1;
  std::string digits;
  for (std::size_t i = begin; i < end; ++i) digits += "[0-9]";
  const auto with = [&](const std::string& wild) { return first.substr(0, begin) + wild + first.substr(end); };
  Expander expander;
  for (const std::string& pattern :
       {with("*"), with("[0-9]*"), with(digits), with("%d"), without_numbers(first, "*")}) {
    try {
      if (group.files.size() > 1 && expander.expand(folder / pattern) == group.files)
        return {draft.path(folder, pattern)};
    } catch (const InputError&) {
      continue;
    }
  }
  std::vector<Node> names;
  for (const fs::path& file : group.files) names.push_back(draft.path(folder, file.filename().string()));
  return names;
}

/// Air is brighter than the object in counts, and near zero in line integrals.
bool holds_line_integrals(const ImageGroup& group) {
  if (is_integer(group.info.type)) return false;
  const std::unique_ptr<Image> image = open_image(group.files[0]);
  const Box frame{image->info().box().x, image->info().box().y, {0, 1}};
  std::vector<float> pixels = image->values(frame);
  const Index width = frame.x.end;
  const auto median_of = [&](Index x) {
    std::vector<float> column;
    for (Index y = 0; y < frame.y.end; ++y) column.push_back(pixels[frame.offset(x, y, 0)]);
    std::erase_if(column, [](float value) { return !std::isfinite(value); });
    return quantile(column, 0.5);
  };
  // Where the object covers one edge, the air is at the other, which is more level.
  const Index inward = std::min(width / 32 + 1, width - 1);
  const float left = median_of(0);
  const float right = median_of(width - 1);
  const float air = std::abs(median_of(inward) - left) < std::abs(median_of(width - 1 - inward) - right) ? left : right;
  std::erase_if(pixels, [](float value) { return !std::isfinite(value); });
  return air < (quantile(pixels, 0.01) + quantile(pixels, 0.99)) / 2;
}

std::optional<Role> role_of_file(const fs::path& file) {
  const std::optional<Role> role = role_in(file.stem().string());
  return role ? role : role_in(file.parent_path().filename().string());
}

/// By the file's own name, or by its folder's.
bool names_sinograms(const fs::path& file) {
  const std::vector<std::string> words = words_of(file.parent_path().filename().string() + " " + file.stem().string());
  return role_in(file.stem().string()).value_or(Role::other) == Role::other &&
         std::any_of(words.begin(), words.end(), [](const std::string& word) {
           return is_one_of(word, {"sino", "sinos", "sinogram", "sinograms"});
         });
}

bool is_reference(std::optional<Role> role) { return role == Role::flats || role == Role::darks; }

/// The flats and darks beside a stack that was named, or in the folders of such names beside a folder.
std::vector<fs::path> references_beside(const fs::path& path) {
  std::vector<fs::path> files;
  const fs::path own = fs::canonical(path);
  if (!fs::is_directory(own)) {
    files = files_near(fs::absolute(path).parent_path());
  } else if (role_in(own.filename().string()) == Role::projections) {
    std::error_code fault;
    for (const auto& entry : fs::directory_iterator(own.parent_path(), fault)) {
      if (entry.is_directory(fault) && is_reference(role_in(entry.path().filename().string())))
        std::ranges::copy(files_near(entry.path()), std::back_inserter(files));
    }
  }
  std::erase_if(files,
                [&](const fs::path& file) { return !is_reference(role_of_file(file)) || fs::equivalent(file, own); });
  return files;
}

/// Returns whether there are any.
bool draft_references(const char* key, const std::vector<const ImageGroup*>& groups, Draft& draft) {
  std::vector<Node> patterns;
  for (const ImageGroup* group : groups) std::ranges::move(patterns_for(*group, draft), std::back_inserter(patterns));
  if (!groups.empty()) draft.set(key, Node::one_or_list(patterns));
  return !groups.empty();
}

}  // namespace

std::vector<std::string> flats_by_name(const std::vector<fs::path>& files) {
  std::map<fs::path, std::string> series;
  for (const fs::path& file : files) {
    const bool pixels = is_image_name(file) || HdfPath::parse(file.string()) ||
                        is_one_of(lower_case(file.extension().string()), {".raw", ".bin", ".edf", ".dcm"});
    if (pixels && role_of_file(file) == Role::flats)
      series.emplace(file.parent_path() / without_numbers(file.filename().string(), "#"), file.string());
  }
  std::vector<std::string> names;
  for (const auto& [pattern, first] : series) names.push_back(first);
  return names;
}

std::vector<fs::path> files_near(const fs::path& folder) {
  std::vector<fs::path> files;
  fs::recursive_directory_iterator entry(
      folder, fs::directory_options::skip_permission_denied | fs::directory_options::follow_directory_symlink);
  for (; entry != fs::recursive_directory_iterator(); ++entry) {
    const fs::path& path = entry->path();
    const Format* format = format_of(path);
    const bool volume_folder = has_ending(path, ".partial") || (format != nullptr && !format->folder_markers.empty());
    const bool hidden = path.filename().string().starts_with('.') || volume_folder;
    if (hidden || entry.depth() > 0) entry.disable_recursion_pending();
    std::error_code fault;
    if (!hidden && entry->is_regular_file(fault)) files.push_back(path);
  }
  std::sort(files.begin(), files.end(),
            [](const auto& a, const auto& b) { return natural_less(a.native(), b.native()); });
  return files;
}

Index draft_images(const std::vector<fs::path>& files, Draft& draft, const std::vector<fs::path>& neighbours) {
  std::vector<ImageGroup> groups = group_images(files);
  // A scan may itself be called "white" or "slice", so names only rank groups that are too small to be told by count.
  const auto rank = [](const ImageGroup& g) {
    return static_cast<double>(g.frames) * (g.role == Role::projections ? 1 : g.role == Role::other ? 0.001 : 0.1);
  };
  std::stable_sort(groups.begin(), groups.end(),
                   [&](const ImageGroup& a, const ImageGroup& b) { return rank(a) > rank(b); });
  if (groups.empty()) return 0;
  const bool sinograms = draft.sinograms || names_sinograms(groups[0].files[0]);
  if (sinograms) std::swap(groups[0].info.size[1], groups[0].frames);
  if (groups[0].frames < 2) return 0;
  std::vector<fs::path> others = files;
  others.insert(others.end(), neighbours.begin(), neighbours.end());
  for (ImageGroup& group : group_images(neighbours)) {
    group.role = role_of_file(group.files[0]).value_or(Role::other);
    groups.push_back(std::move(group));
  }
  const ImageGroup& views = groups[0];
  draft.views = views.frames;
  draft.set("projections.files", Node::one_or_list(patterns_for(views, draft)),
            fmt::format("{} views of {} x {} {}", views.frames, views.info.size[0], views.info.size[1],
                        name_of(views.info.type)));

  if (sinograms) draft.guess("projections.layout", Node::word("sinograms"), "by the files' names");
  draft.orient(views.info.orientation);

  const std::vector<const ImageGroup*> flats = references_of(views, Role::flats, groups);
  const std::vector<const ImageGroup*> darks = references_of(views, Role::darks, groups);
  for (auto group = groups.begin() + 1; group != groups.end(); ++group) {
    const bool used = std::ranges::count(flats, &*group) + std::ranges::count(darks, &*group) > 0;
    if (!used && group->role != Role::other && (group->frames > 2 || group->role != Role::projections)) {
      draft.warnings.push_back(
          fmt::format("{} and the {} files like it are not used", group->files[0].string(), group->files.size() - 1));
    }
  }
  if (!draft_references("projections.flats", flats, draft)) {
    if (holds_line_integrals(views)) {
      draft.guess("projections.values", Node::word("line_integrals"),
                  "these are floats, and air is darker than the object");
      return views.frames;
    }
    const std::set<fs::path> own(views.files.begin(), views.files.end());
    std::erase_if(others, [&](const fs::path& file) { return own.contains(file); });
    draft.without_flats(flats_by_name(others), "no flats were found, so air is estimated from the scan");
  }
  draft_references("projections.darks", darks, draft);
  return views.frames;
}

void draft_plain(const fs::path& path, const std::vector<fs::path>& files, Draft& draft) {
  draft.origin = "a folder of images";
  const Index views = draft_images(files, draft, references_beside(path));
  if (views == 0)
    throw InputError(path.string() + " holds no series of projections and no scanner's file that is known");
  draft.guess("geometry.beam", Node::word("cone"), "for a parallel beam write parallel, and delete the two distances");
  draft.unknown("geometry.source_to_axis_mm", "from the source to the rotation axis");
  draft.unknown("geometry.source_to_detector_mm", "from the source to the detector");
  draft.unknown("geometry.pixel_mm", "a pixel's size on the detector");
  draft.unknown("geometry.angles_deg", fmt::format("for a full turn: {{start: 0, arc: 360, count: {}}}", views));
  for (const fs::path& file : files) {
    const std::string name = lower_case(file.filename().string());
    if (is_image_name(file) || (name.find("angle") == std::string::npos && name.find("theta") == std::string::npos &&
                                !has_ending(file, ".ang")))
      continue;
    try {
      if (std::ssize(parse_angles(read_utf8(file), name)) != views)
        throw InputError(name + " does not hold one angle for each view");
      draft.set("geometry.angles_deg", draft.path(file.parent_path(), file.filename().string()));
    } catch (const InputError& error) {
      draft.warnings.emplace_back(error.what());
    }
  }
  draft.leave_to_alignment();
}

}  // namespace tomonest::io
