#include <fmt/format.h>

#include <algorithm>

#include "io/formats/open.hpp"
#include "io/scanner/folder.hpp"
#include "io/text/table.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {

/// Those of the stack's own name, or else the folder's if they all have one name. Refined angles come before raw ones.
std::vector<fs::path> tilt_files_of(const fs::path& stack) {
  std::vector<fs::path> files = files_near(stack.parent_path());
  std::erase_if(files, [&](const fs::path& file) {
    return file.parent_path() != stack.parent_path() || !(has_ending(file, ".tlt") || has_ending(file, ".rawtlt"));
  });
  std::stable_partition(files.begin(), files.end(), [](const fs::path& file) { return has_ending(file, ".tlt"); });
  const auto is_other = [](const fs::path& own) {
    return [stem = own.stem()](const fs::path& file) { return file.stem() != stem; };
  };
  if (!std::all_of(files.begin(), files.end(), is_other(stack))) std::erase_if(files, is_other(stack));
  if (!files.empty() && std::any_of(files.begin(), files.end(), is_other(files[0]))) files.clear();
  return files;
}

void draft_tilt_series(const fs::path& path, Draft& draft) {
  draft.origin = "an MRC tilt series";
  const ImageInfo info = open_image(path)->info();
  const Index views = draft_images({path}, draft);
  if (views == 0) throw InputError(path.string() + " holds one image, and not a series of them");
  draft.notes.emplace_back(
      "a dark-field signal takes no logarithm: it needs values: line_integrals, and no white_level");
  draft.guess("geometry.beam", Node::word("parallel"), "as in an electron microscope");
  if (info.spacing) {
    draft.number("geometry.pixel_mm", parse_number(fmt::format("{:.6g}", info.spacing->x)), "the header's cell", "");
  } else {
    draft.warnings.emplace_back("the file gives no pixel size; add geometry.pixel_mm, or lengths are in pixels");
  }
  draft.unknown("geometry.angles_deg", fmt::format("a .tlt file of {} angles", views));
  std::vector<double> angles;
  for (const fs::path& file : tilt_files_of(path)) {
    draft.guard.protect(file);
    angles = parse_angles(read_utf8(file), file.string());
    if (std::ssize(angles) == views) {
      draft.guess("geometry.angles_deg", draft.path(file.parent_path(), file.filename().string()),
                  "the sense of rotation is unconfirmed");
      break;
    }
    draft.warnings.push_back(fmt::format("{} has {} angles for {} images", file.string(), angles.size(), views));
  }
  draft.align_if_it_can(angles, info.size[0]);
}

}  // namespace tomonest::io
