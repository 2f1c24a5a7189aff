#include "job/resolved.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "io/text/patterns.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/cpu/backproject.hpp"

namespace tomonest {
namespace {

io::Node node_of(const std::vector<fs::path>& paths) {
  std::vector<io::Node> names;
  for (const fs::path& path : paths) names.push_back(io::Node::string(path.string()));
  return io::Node::one_or_list(names);
}

}  // namespace

io::Document resolved_config(const Job& job, const FdkSetup& setup, const Target& target) {
  const io::Config& config = job.config;
  io::Document document = config.document;
  document.set("version", io::Node::number(1));
  const io::ProjectionsConfig& projections = config.projections;
  for (const auto& [key, paths] :
       {std::pair{"files", &projections.files}, {"flats", &projections.flats}, {"darks", &projections.darks}}) {
    if (!paths->empty()) document.set(std::string("projections.") + key, node_of(*paths));
  }
  for (const auto& [key, path] : {std::pair{"projections.image_key", projections.image_key},
                                  {"geometry.angles_deg", config.geometry.angles.file},
                                  {"geometry.vectors", config.geometry.vectors},
                                  {"geometry.rtk", config.geometry.rtk},
                                  {"output.volume", config.output.path}}) {
    if (path) document.set(key, io::Node::string(path->string()));
  }
  if (const auto level = setup.calibration.white_level)
    document.set("projections.white_level", io::Node::number(*level));
  if (const auto& circular = job.circular) {
    const StackShape shape = job.source->shape();
    document.set("geometry.pixel_mm", io::Node::numbers({circular->pixel_width_mm, circular->pixel_height_mm}));
    document.set("geometry.axis_column", io::Node::number(circular->axis_column_in(shape.columns)));
    document.set("geometry.central_row", io::Node::number(circular->central_row_in(shape.rows)));
    document.set("geometry.roll_deg", io::Node::number(circular->roll_deg));
  }
  document.set("geometry.redundancy", io::Node::word(name_of(setup.filter.redundancy.kind)));
  const Grid& grid = setup.geometry.grid;
  document.set("volume.size", io::node_of(grid.size));
  document.set("volume.voxel_mm", io::node_of(grid.voxel_mm));
  document.set("volume.center_mm", io::node_of(grid.center_mm));
  document.set("volume.mask", io::Node::word(setup.settings.mask ? "true" : "false"));
  document.set("reconstruction.filter", io::Node::word(name_of(setup.settings.filter)));
  document.set("reconstruction.cutoff", io::Node::number(setup.settings.cutoff));
  document.set("reconstruction.kernel", io::Node::word(name_of(setup.settings.launch.kernel)));
  document.set("reconstruction.writes", io::Node::word(name_of(setup.settings.launch.writes)));
  document.set("reconstruction.sampling", io::Node::word(name_of(target.sampling)));
  if (setup.settings.gpus.empty()) document.set("reconstruction.device", io::Node::word(name_of(target.device)));
  document.set("output.type", io::Node::word(name_of(config.output.type)));
  return document;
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
