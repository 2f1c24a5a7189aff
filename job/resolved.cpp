#include "job/resolved.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "io/text/patterns.hpp"
#include "io/volume/replace.hpp"
#include "reconstruction/cpu/backproject.hpp"

namespace tomonest {
namespace {

/// It starts as ours do, or as those of release 0.1 did, which had no comments and lay beside their volume.
bool is_resolved_config(const fs::path& path, const fs::path& output) {
  if (!fs::is_regular_file(path)) return false;
  const std::string start = io::File::open(path).read_some(0, kMiB);
  if (start.starts_with("# Resolved by tomonest")) return true;
  return !start.starts_with('#') && start.find("\n  sampling: ") != std::string::npos &&
         !io::files_of_output(output).empty();
}

}  // namespace

io::Document resolved_config(const Job& job, const FdkSetup& setup, const Target& target) {
  io::Config config = job.config;
  if (job.circular) {
    CircularGeometry& circular = config.geometry.circular;
    circular = *job.circular;
    circular.axis_column = circular.axis_column_in(job.request.scan.columns);
    circular.central_row = circular.central_row_in(job.request.scan.rows);
  }
  config.corrections.white_level = setup.calibration.white_level;
  const Grid& grid = setup.geometry.grid;
  config.grid = {.size = grid.size, .voxel_mm = grid.voxel_mm, .center_mm = grid.center_mm};
  config.settings.redundancy = setup.filter.redundancy.kind;
  config.settings.device = target.device;
  config.settings.sampling = target.sampling;
  return io::resolved_document(config);
}

fs::path resolved_config_path(const Job& job) {
  const fs::path output = io::without_detours(job.config.output.path);
  const std::optional<io::NumberedName> numbered = io::NumberedName::parse(output.filename().string());
  const std::string stem = numbered ? output.parent_path() / (numbered->before + "N" + numbered->after) : output;
  fs::path path = stem + ".resolved.yaml";
  for (int i = 2; job.guard.covers(path) || (fs::exists(path) && !is_resolved_config(path, output)); ++i)
    path = fmt::format("{}.{}.resolved.yaml", stem, i);
  return path;
}

std::string fingerprint(const Job& job, io::Document resolved, const Target& target) {
  for (const char* key :
       {"reconstruction.device", "reconstruction.gpu_memory", "reconstruction.host_memory", "output.volume"})
    resolved.set(key, {});
  // In a fixed order, however the config was written.
  std::vector<std::string> lines;
  for (const io::Node& section : resolved.root().items) {
    for (const io::Node& entry : section.items) {
      if (entry.kind != io::Node::Kind::empty)
        lines.push_back(fmt::format("{}.{}: {}", section.key, entry.key, entry.to_flow()));
    }
  }
  std::sort(lines.begin(), lines.end());
  lines.emplace_back("version: " TOMONEST_VERSION);
  lines.push_back("processor: " + (target.device == Device::cuda ? target.name : cpu::instruction_set()));
  for (const auto& [path, stamp] : job.guard.stamps())
    lines.push_back(fmt::format("input {:?}: {} {}", path, stamp.bytes, stamp.nanoseconds));
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

}  // namespace tomonest
