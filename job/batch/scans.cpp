#include "job/batch/scans.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/config/keys.hpp"
#include "job/batch/relocation.hpp"
#include "job/projections.hpp"

namespace tomonest {
namespace {

/// Without a file's ending.
std::string plain_name(const fs::path& path) {
  return (fs::is_directory(path) ? path.filename() : stem_of(path)).string();
}

/// Where two have one name, all are named by their paths from the folder that holds them all.
std::vector<std::string> names_of(const std::vector<fs::path>& paths) {
  std::vector<std::string> names;
  std::ranges::transform(paths, std::back_inserter(names), plain_name);
  if (std::set(names.begin(), names.end()).size() == names.size()) return names;
  fs::path top = paths[0].parent_path();
  for (const fs::path& path : paths) {
    if (std::ranges::count(paths, path) > 1) throw InputError(path.string() + " is named twice");
    while (!lies_in(path.parent_path(), top)) top = top.parent_path();
  }
  std::ranges::transform(paths, names.begin(),
                         [&](const fs::path& path) { return path.lexically_relative(top).string(); });
  return names;
}

BatchScan time_point_of(BatchScan scan, Index number) {
  scan.name += fmt::format("{}time_{:04}", scan.name.empty() ? "" : "/", number);
  return scan;
}

/// Angles that were written for one turn would be spread over all of them.
void require_angles_of_all(const io::Config& config, Index pieces) {
  const io::AnglesConfig& angles = config.geometry.angles;
  const double span = std::abs(angles.arc.value_or(angles.last.value_or(INFINITY) - angles.start));
  if (pieces < 2 || span > 360 || span / static_cast<double>(pieces) >= 180) return;
  io::Field(config.document)["geometry.angles_deg"].fail(fmt::format(
      "it spreads {} degrees over all {} time points. Give the step from view to view, or the arc of them all", span,
      pieces));
}

std::vector<BatchScan> split_views(const BatchScan& whole, const io::Config& config, Index each,
                                   const Observer& observer) {
  io::Guard unused;
  const Projections projections = open_projections(config, unused);
  const Index first = config.projections.views.first;
  const Index views = config.projections.views.last.value_or(std::ssize(projections.frames) - 1) + 1 - first;
  if (views < each) throw InputError(fmt::format("--views-each is {}, but there are only {} views", each, views));
  require_angles_of_all(config, views / each);
  if (views % each > 0) {
    observer.warn(fmt::format("{}: the last {} views fill no time point, and are left out",
                              config.projections.files[0].string(), views % each));
  }
  std::vector<BatchScan> pieces;
  for (Index i = 0; i < views / each; ++i) {
    io::Document& piece = pieces.emplace_back(time_point_of(whole, i)).config;
    piece.set("projections.views.first", io::node_of(first + i * each));
    piece.set("projections.views.last", io::node_of(first + (i + 1) * each - 1));
  }
  return pieces;
}

std::vector<BatchScan> time_points_of(const BatchScan& whole, Index views_each, const Observer& observer) {
  const io::Config config(whole.config);
  if (views_each > 0) return split_views(whole, config, views_each, observer);
  const Index count = config.projections.time_point ? 0 : count_time_points(config.projections);
  if (count == 0) return {whole};
  if (count > kMaxViews) throw InputError(fmt::format("{} time points are past the limit of {}", count, kMaxViews));
  std::vector<BatchScan> points;
  for (Index i = 0; i < count; ++i)
    points.emplace_back(time_point_of(whole, i)).config.set("projections.time_point", io::node_of(i));
  return points;
}

}  // namespace

std::vector<BatchScan> list_scans(const io::Document& config, const std::vector<fs::path>& paths, Index views_each,
                                  const Observer& observer) {
  if (paths.empty()) {
    std::vector<BatchScan> points = time_points_of({.config = config}, views_each, observer);
    if (points[0].name.empty())
      throw InputError(
          "name the scans' folders or files, or give --views-each; the config's own scan has no time points");
    return points;
  }
  std::vector<fs::path> places;
  std::ranges::transform(paths, std::back_inserter(places), io::without_detours);
  const std::vector<std::string> names = names_of(places);
  const Relocation relocation(config, places);
  std::vector<BatchScan> scans;
  for (std::size_t i = 0; i < places.size(); ++i) {
    observer.check_stop();
    BatchScan scan{.name = names[i]};
    try {
      if (!fs::exists(places[i])) throw InputError("there is no folder or file " + places[i].string());
      scan.config = relocation.config_for(places[i]);
      std::ranges::move(time_points_of(scan, views_each, observer), std::back_inserter(scans));
    } catch (...) {
      scan.failure = current_failure();
      scans.push_back(std::move(scan));
    }
  }
  return scans;
}

}  // namespace tomonest
