#include "job/flat_groups.hpp"

#include <algorithm>

#include "reconstruction/core/error.hpp"

namespace tomonest {
namespace {

/// From a time counted in projections to one counted in the `kept` ones.
double in_views(double projection, const std::vector<Index>& kept) {
  if (kept.size() < 2) return projection - static_cast<double>(kept[0]);
  const Index after = std::upper_bound(kept.begin(), kept.end(), projection) - kept.begin();
  const Index first = std::clamp<Index>(after - 1, 0, std::ssize(kept) - 2);
  return static_cast<double>(first) +
         (projection - static_cast<double>(kept[first])) / static_cast<double>(kept[first + 1] - kept[first]);
}

}  // namespace

std::vector<FlatRun> runs_amid(const std::vector<Index>& flats, const std::vector<Index>& projections) {
  std::vector<FlatRun> runs;
  for (const Index frame : flats) {
    const Index before = std::lower_bound(projections.begin(), projections.end(), frame) - projections.begin();
    const double time = static_cast<double>(before) - 0.5;
    if (runs.empty() || runs.back().projection != time) runs.push_back({.projection = time});
    runs.back().frames.push_back(frame);
  }
  return runs;
}

std::vector<FlatRun> even_runs(const std::vector<Index>& sizes, Index projections) {
  std::vector<FlatRun> runs(sizes.size());
  Index frame = 0;
  for (Index run = 0; run < std::ssize(runs); ++run) {
    for (Index i = 0; i < sizes[run]; ++i) runs[run].frames.push_back(frame++);
    runs[run].projection = even_flat_time(run, std::ssize(runs), projections);
  }
  return runs;
}

std::vector<FlatGroup> read_flat_groups(const std::shared_ptr<const io::Image>& stack, const std::vector<FlatRun>& runs,
                                        const io::ProjectionsConfig& config, const std::vector<Index>& kept) {
  if (runs.size() < 2) {
    throw InputError(
        "interpolate needs flats from two times or more. List them in the order of time, as in flats: [before_*.tif, "
        "after_*.tif], or use mean");
  }
  std::vector<FlatGroup> groups;
  for (const FlatRun& run : runs) {
    groups.push_back({.view = in_views(run.projection, kept),
                      .mean = read_reference_frames(ImageSource(stack, run.frames, config)).mean,
                      .frames = std::ssize(run.frames)});
  }
  return groups;
}

}  // namespace tomonest
