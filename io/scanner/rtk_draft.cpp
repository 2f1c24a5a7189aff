#include <fmt/format.h>

#include <algorithm>

#include "io/formats/formats.hpp"
#include "io/formats/open.hpp"
#include "io/scanner/folder.hpp"
#include "io/scanner/rtk.hpp"
#include "io/text/text_file.hpp"

namespace tomonest::io {

void draft_rtk(const fs::path& path, Draft& draft) {
  draft.origin = "RTK's geometry XML";
  const Index views = std::ssize(parse_rtk(read_file(path), path.string()));
  std::vector<fs::path> files = files_near(path.parent_path());
  // RTK's own reconstruction often lies beside its projections, as another stack.
  std::erase_if(files, [&](const fs::path& file) {
    const bool stack = has_ending(file, ".mha") || has_ending(file, ".mhd") || has_ending(file, ".nrrd");
    const Index frames = stack ? open_image(file)->info().size[2] : 1;
    return frames > 1 && frames != views;
  });
  if (draft_images(files, draft) != views) draft.unknown("projections.files", fmt::format("the {} projections", views));
  draft.set("geometry.rtk", draft.path(path.parent_path(), path.filename().string()), fmt::format("{} views", views));
  const bool has_pitch = std::any_of(files.begin(), files.end(), [](const fs::path& file) {
    const Format* format = format_of(file);
    return format != nullptr && format->has_spacing;
  });
  if (!has_pitch) draft.unknown("geometry.pixel_mm", "a pixel's size on the detector");
}

}  // namespace tomonest::io
