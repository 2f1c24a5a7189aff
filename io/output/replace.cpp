#include "io/output/replace.hpp"

#include <algorithm>

#include "io/file.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/open.hpp"
#include "io/formats/png.hpp"
#include "io/guard/partial.hpp"
#include "io/text/patterns.hpp"
#include "reconstruction/core/error.hpp"
#include "reconstruction/core/parallel.hpp"

namespace tomonest::io {
namespace {

bool may_replace(const fs::path& file, const fs::path& output) {
  const bool series = NumberedName::parse(output.filename().string()).has_value();
  try {
    if (fs::is_directory(file))
      return !format_of(output)->folder_markers.empty() && (fs::is_empty(file) || open_image(file)->info().ours);
    if (series) return open_image(file)->info().ours;
    if (file == output) return true;
    // The pixels that lie beside a header belong to it only if it names them.
    Guard old_volume;
    old_volume.protect(open_image(output)->files());
    return old_volume.covers(file);
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

std::vector<fs::path> files_of_output(const fs::path& output) {
  const fs::path target = without_detours(output);
  const std::unique_ptr<Writer> writer = writer_for(target)(target, {}, {});
  std::vector<fs::path> found;
  for (const fs::path& entry : entries_of(target.parent_path())) {
    if (writer->owns(entry.filename().string())) found.push_back(entry);
  }
  std::sort(found.begin(), found.end());
  return found;
}

void require_free_volume(const fs::path& output, const Guard& guard, bool force) {
  guard.require_free(Partial(output).folder(), true);
  const fs::path target = without_detours(output);
  const std::vector<fs::path> files = files_of_output(target);
  for (const fs::path& file : files) guard.require_free(file, true);
  for (const fs::path& file : files) guard.require_free(file, force);
  parallel_for(std::ssize(files), [&](Index i) {
    if (may_replace(files[i], target)) return;
    throw InputError(files[i].string() +
                     " is not part of a volume or a simulation that tomonest wrote, so even --force does not replace "
                     "it; move it, or choose another output");
  });
}

void require_free_picture(const fs::path& output, const Guard& guard, bool force) {
  if (!has_ending(output, ".png")) throw InputError(output.string() + ": a picture's name must end in .png");
  guard.require_free(output, force || is_our_picture(without_detours(output)));
}

}  // namespace tomonest::io
