#include "io/scanner/folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "io/formats/formats.hpp"
#include "io/formats/open.hpp"
#include "io/text/angle_table.hpp"
#include "io/text/numbered_files.hpp"
#include "io/text/patterns.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/correction/host_pass.hpp"
#include "reconstruction/error.hpp"

namespace tomonest::io {
namespace {

enum class Role { projections, flats, darks, other };

/// Files of one folder whose names differ only in their numbers.
struct Group {
  std::vector<fs::path> files;
  Role role = Role::projections;
  ImageInfo info;
  Index frames = 0;
};

/// The name with `stand_in` for each run of digits.
std::string without_numbers(const std::string& name, const std::string& stand_in) {
  std::string out;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const auto digit = [&](std::size_t at) { return at < name.size() && name[at] >= '0' && name[at] <= '9'; };
    if (!digit(i)) {
      out += name[i];
    } else if (!digit(i + 1)) {
      out += stand_in;
    }
  }
  return out;
}

/// By the last word of the name that says anything, since a sample's own name comes first.
std::optional<Role> role_in(std::string name) {
  const std::map<Role, std::set<std::string>> words{
      {Role::flats,
       {"flat", "flats", "flatfield", "flatfields", "white", "whites", "bright", "ff", "ob", "openbeam", "open", "air",
        "gain", "ref", "refs", "io"}},
      {Role::darks, {"dark", "darks", "darkfield", "darkfields", "df", "di", "dc", "offset", "black"}},
      {Role::projections, {"proj", "projs", "projection", "projections", "tomo", "radio", "view", "views"}},
      {Role::other,
       {"rec", "recon", "reconstruction", "slice", "slices", "volume", "truth", "preview", "thumb", "thumbnail"}}};
  std::optional<Role> found;
  std::string word;
  name += ' ';
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool letter = std::isalpha(static_cast<unsigned char>(name[i])) != 0;
    const bool hump = letter && i > 0 && std::isupper(static_cast<unsigned char>(name[i])) != 0 &&
                      std::islower(static_cast<unsigned char>(name[i - 1])) != 0;
    if (!letter || hump) {
      for (const auto& [role, known] : words) found = known.contains(lower_case(word)) ? role : found;
      word.clear();
    }
    if (letter) word += name[i];
  }
  return found;
}

std::vector<Group> group_images(const std::vector<fs::path>& files) {
  std::map<std::pair<fs::path, std::string>, Group> by_name;
  std::set<fs::path> folders;
  for (const fs::path& file : files) {
    if (!is_image_name(file)) continue;
    by_name[{file.parent_path(), lower_case(without_numbers(file.filename().string(), "/"))}].files.push_back(file);
    folders.insert(file.parent_path());
  }
  const fs::path top =
      files.empty() ? fs::path() : std::min_element(files.begin(), files.end(), [](const auto& a, const auto& b) {
                                     return a.parent_path().native().size() < b.parent_path().native().size();
                                   })->parent_path();
  std::vector<Group> groups;
  std::optional<InputError> first_fault;
  for (auto& [key, group] : by_name) {
    const fs::path& middle = group.files[group.files.size() / 2];
    try {
      group.info = open_image(middle)->info();
    } catch (const InputError& error) {
      if (group.files.size() > 2) first_fault = error;
      continue;  // a stray, such as a photograph
    }
    group.frames = group.info.size[2] * std::ssize(group.files);
    const bool own_folder = folders.size() > 1 && (key.first != top || role_in(top.filename().string()).has_value());
    group.role = role_in(middle.stem().string())
                     .value_or(own_folder ? role_in(key.first.filename().string()).value_or(Role::projections)
                                          : Role::projections);
    groups.push_back(std::move(group));
  }
  if (groups.empty() && first_fault) throw InputError(*first_fault);
  return groups;
}

/// The simplest pattern that matches the group and nothing else, or else its files one by one.
std::vector<Node> patterns_for(const Group& group, const Draft& draft) {
  const fs::path folder = group.files[0].parent_path();
  const std::string first = escape_pattern(group.files[0].filename().string());
  const std::size_t end = first.find_last_of("0123456789") + 1;
  const std::size_t begin = end == 0 ? 0 : first.find_last_not_of("0123456789", end - 1) + 1;
  std::string digits;
  for (std::size_t i = begin; i < end; ++i) digits += "[0-9]";
  const auto with = [&](const std::string& wild) { return first.substr(0, begin) + wild + first.substr(end); };
  for (const std::string& pattern :
       {with("*"), with("[0-9]*"), with(digits), with("%d"), without_numbers(first, "*")}) {
    try {
      if (group.files.size() > 1 && expand(folder / pattern) == group.files) return {draft.path(folder, pattern)};
    } catch (const InputError&) {
      continue;
    }
  }
  std::vector<Node> names;
  for (const fs::path& file : group.files) names.push_back(draft.path(folder, file.filename().string()));
  return names;
}

/// Air is brighter than the object in counts, and near zero in line integrals.
bool holds_line_integrals(const Group& group) {
  if (is_integer(group.info.type)) return false;
  const std::unique_ptr<Image> image = open_image(group.files[0]);
  const Box frame{image->info().box().x, image->info().box().y, {0, 1}};
  std::vector<float> pixels = image->values(frame);
  std::vector<float> sides;
  for (Index y = 0; y < frame.y.end; ++y)
    sides.insert(sides.end(), {pixels[frame.offset(0, y, 0)], pixels[frame.offset(frame.x.end - 1, y, 0)]});
  std::erase_if(pixels, [](float value) { return !std::isfinite(value); });
  std::erase_if(sides, [](float value) { return !std::isfinite(value); });
  return !sides.empty() && quantile(sides, 0.5) < (quantile(pixels, 0.01) + quantile(pixels, 0.99)) / 2;
}

}  // namespace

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

Index draft_images(const std::vector<fs::path>& files, Draft& draft) {
  std::vector<Group> groups = group_images(files);
  // A scan may itself be called "white" or "slice", so names only rank groups that are too small to be told by count.
  const auto rank = [](const Group& g) {
    return static_cast<double>(g.frames) * (g.role == Role::projections ? 1 : g.role == Role::other ? 0.001 : 0.1);
  };
  std::stable_sort(groups.begin(), groups.end(), [&](const Group& a, const Group& b) { return rank(a) > rank(b); });
  if (groups.empty() || groups[0].frames < 2) return 0;
  const Group& views = groups[0];
  draft.set("projections.files", Node::one_or_list(patterns_for(views, draft)),
            fmt::format("{} views of {} x {} {}", views.frames, views.info.size[0], views.info.size[1],
                        name_of(views.info.type)));

  std::map<Role, std::vector<Node>> references;
  for (auto group = groups.begin() + 1; group != groups.end(); ++group) {
    const bool fits = group->info.size[0] == views.info.size[0] && group->info.size[1] == views.info.size[1];
    if (fits && (group->role == Role::flats || group->role == Role::darks)) {
      for (Node& pattern : patterns_for(*group, draft)) references[group->role].push_back(std::move(pattern));
    } else if (group->role != Role::other && (group->frames > 2 || group->role != Role::projections)) {
      draft.warnings.push_back(
          fmt::format("{} and the {} files like it are not used", group->files[0].string(), group->files.size() - 1));
    }
  }
  if (references.contains(Role::flats)) {
    draft.set("projections.flats", Node::one_or_list(references[Role::flats]));
  } else if (holds_line_integrals(views)) {
    draft.guess("projections.values", Node::word("line_integrals"),
                "these are floats, and air is darker than the object");
    return views.frames;
  } else {
    draft.guess("projections.white_level", Node::word("auto"),
                "no flats were found, so air is estimated from the scan");
  }
  if (references.contains(Role::darks)) draft.set("projections.darks", Node::one_or_list(references[Role::darks]));
  return views.frames;
}

void draft_plain(const fs::path& path, const std::vector<fs::path>& files, Draft& draft) {
  draft.origin = "a folder of images";
  const Index views = draft_images(files, draft);
  if (views == 0)
    throw InputError(path.string() + " holds no series of projections and no scanner's file that is known");
  draft.guess("geometry.beam", Node::word("cone"), "for a parallel beam write parallel, and delete the two distances");
  draft.unknown("geometry.source_to_axis_mm", "from the source to the rotation axis");
  draft.unknown("geometry.source_to_detector_mm", "from the source to the detector");
  draft.unknown("geometry.pixel_mm", "a pixel's size on the detector");
  draft.unknown("geometry.angles_deg", "for a full turn: {start: 0, arc: 360}");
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
