#include "job/resolved.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "io/text/patterns.hpp"
#include "reconstruction/cpu/backproject.hpp"

namespace tomonest {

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

std::string resolved_config_name(const fs::path& output) {
  const std::string name = output.filename().string();
  const std::optional<io::NumberedName> numbered = io::NumberedName::parse(name);
  return (numbered ? numbered->before + "N" + numbered->after : name) + ".resolved.yaml";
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
  for (const fs::path& input : job.inputs) {
    std::error_code fault;
    lines.push_back(fmt::format("input {:?}: {} {}", input.string(), fs::file_size(input, fault),
                                fs::last_write_time(input, fault).time_since_epoch().count()));
  }
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

}  // namespace tomonest
