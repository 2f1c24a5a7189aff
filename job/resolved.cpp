#include "job/resolved.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "io/text/patterns.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/cpu/backproject.hpp"

namespace tomonest {
namespace {

std::string yaml_of(const std::vector<fs::path>& paths) {
  std::vector<std::string> quoted;
  for (const fs::path& path : paths) quoted.push_back(io::quote(path.string()));
  return io::one_or_list(quoted);
}

std::string yaml_of(Vec3 v) { return io::format_numbers({v.x, v.y, v.z}); }

}  // namespace

io::Document resolved_config(const Job& job, const FdkSetup& setup, const Target& target) {
  const io::Config& config = job.config;
  io::Document document = config.document;
  document.set("version", "1");
  const io::ProjectionsConfig& projections = config.projections;
  for (const auto& [key, paths] :
       {std::pair{"files", &projections.files}, {"flats", &projections.flats}, {"darks", &projections.darks}}) {
    if (!paths->empty()) document.set(std::string("projections.") + key, yaml_of(*paths));
  }
  for (const auto& [key, path] : {std::pair{"projections.image_key", projections.image_key},
                                  {"geometry.angles_deg", config.geometry.angles.file},
                                  {"geometry.vectors", config.geometry.vectors},
                                  {"geometry.rtk", config.geometry.rtk},
                                  {"output.volume", config.output.path}}) {
    if (path) document.set(key, io::quote(path->string()));
  }
  if (const auto level = setup.calibration.white_level)
    document.set("projections.white_level", io::format_number(*level));
  if (const auto& circular = job.circular) {
    const StackShape shape = job.source->shape();
    document.set("geometry.pixel_mm", io::format_numbers({circular->pixel_width_mm, circular->pixel_height_mm}));
    document.set("geometry.axis_column", io::format_number(circular->axis_column_in(shape.columns)));
    document.set("geometry.central_row", io::format_number(circular->central_row_in(shape.rows)));
    document.set("geometry.roll_deg", io::format_number(circular->roll_deg));
  }
  document.set("geometry.redundancy", name_of(setup.filter.redundancy.kind));
  const Grid& grid = setup.geometry.grid;
  document.set("volume.size", fmt::format("[{}]", fmt::join(grid.size, ", ")));
  document.set("volume.voxel_mm", yaml_of(grid.voxel_mm));
  document.set("volume.center_mm", yaml_of(grid.center_mm));
  document.set("volume.mask", setup.settings.mask ? "true" : "false");
  document.set("reconstruction.filter", name_of(setup.settings.filter));
  document.set("reconstruction.cutoff", io::format_number(setup.settings.cutoff));
  document.set("reconstruction.kernel", name_of(setup.settings.launch.kernel));
  document.set("reconstruction.writes", name_of(setup.settings.launch.writes));
  document.set("reconstruction.sampling", name_of(target.sampling));
  if (setup.settings.gpus.empty()) document.set("reconstruction.device", name_of(target.device));
  document.set("output.type", name_of(config.output.type));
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
    resolved.set(key, "");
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
    lines.push_back(fmt::format("input {}: {} {}", io::quote(input.string()), fs::file_size(input, fault),
                                fs::last_write_time(input, fault).time_since_epoch().count()));
  }
  return io::decode_text(fmt::format("{}\n", fmt::join(lines, "\n")));
}

}  // namespace tomonest
