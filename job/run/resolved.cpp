#include <fmt/format.h>

#include <algorithm>

#include "io/text/text_file.hpp"
#include "job/run/record.hpp"

namespace tomonest {
io::Document resolved_config(const Job& job, const PreparedScan& scan, const Outline& outline) {
  io::Config config = job.config;
  if (job.circular) {
    CircularGeometry& circular = config.geometry.circular;
    circular = *job.circular;
    circular.axis_column = circular.axis_column_in(job.request.scan.columns);
    circular.central_row = circular.central_row_in(job.request.scan.rows);
  }
  config.corrections.white_level = scan.calibration().white_level;
  config.inspection.cure = false;
  const Grid& grid = outline.grid;
  config.grid = {.size = grid.size, .voxel_mm = grid.voxel_mm, .center_mm = grid.center_mm};
  config.settings.redundancy = outline.field != nullptr ? outline.field->redundancy.kind : Redundancy::full;
  const Target& target = outline.target;
  config.settings.device = target.device;
  config.settings.sampling = target.sampling;
  config.settings.launch = target.launch_for(config.settings.launch);
  return io::resolved_document(config);
}

std::string fingerprint(const Job& job, io::Document resolved) {
  for (const char* key : {"reconstruction.device", "reconstruction.gpu_memory", "reconstruction.host_memory",
                          "reconstruction.threads", "inspection.accept", "output.volume"})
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
  for (const auto& [path, stamp] : job.guard.stamps())
    lines.push_back(fmt::format("input {:?}: {} {}", path, stamp.bytes, stamp.nanoseconds));
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

std::string first_difference(const std::string& before, const std::string& now) {
  const std::vector<std::string_view> old_lines = io::split(before, '\n');
  const std::vector<std::string_view> new_lines = io::split(now, '\n');
  const auto [old_line, new_line] =
      std::mismatch(old_lines.begin(), old_lines.end(), new_lines.begin(), new_lines.end());
  const bool removed =
      old_line != old_lines.end() && (new_line == new_lines.end() || old_lines.size() > new_lines.size());
  const std::string_view line = removed ? *old_line : new_line != new_lines.end() ? *new_line : "";
  return std::string(line.substr(0, line.rfind(": ", line.starts_with("input") ? line.size() : line.find(": "))));
}

}  // namespace tomonest
