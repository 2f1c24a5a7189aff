#include "tests/support/lab_files.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "job/reconstruct_to.hpp"
#include "reconstruction/device/host_arrays.hpp"

namespace tomonest::test {

std::string Cured::kinds() const {
  std::vector<std::string> all;
  for (const Cure& cure : diagnosis.cures) all.push_back(name_of(cure.kind));
  for (const Finding& finding : findings()) all.push_back("!" + name_of(finding.kind));
  return fmt::format("{}", fmt::join(all, " "));
}

Volume Cured::volume() const {
  Volume volume{resolve_grid(job.request), {}};
  volume.voxels.resize(volume.grid.voxels());
  ArraySink sink(volume.voxels.data(), volume.grid);
  reconstruct_to(sink, job.request, *job.source, true, {});
  return volume;
}

LabFiles::LabFiles(const LabScan& scan) {
  std::string name = (fs::temp_directory_path() / "tomonest-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw MachineError("cannot make " + name);
  folder_ = name;
  const auto number = [&](const char* key, double value) { config_.set(key, io::Node::number(value)); };
  for (const auto& [key, frames] : {std::pair{"files", &scan.counts}, {"flats", &scan.flats}, {"darks", &scan.darks}}) {
    if (frames->empty()) continue;
    const fs::path file = folder_ / (std::string(key) + ".raw");
    io::write_file(file, {reinterpret_cast<const char*>(frames->data()), frames->size() * sizeof(float)});
    config_.set(std::string("projections.") + key, io::Node::string(file.string()));
  }
  config_.apply(fmt::format("projections.raw={{size: [{}, {}], type: float32}}", scan.rig.columns, scan.rig.rows));
  config_.apply("projections.values=" + name_of(scan.settings.values));
  if (scan.settings.white_level) number("projections.white_level", *scan.settings.white_level);

  const CircularGeometry& geometry = scan.rig.geometry;
  config_.apply("geometry.beam=" + name_of(geometry.beam));
  config_.apply("geometry.detector=" + name_of(geometry.detector));
  if (geometry.beam == Beam::cone) {
    number("geometry.source_to_axis_mm", geometry.source_to_axis_mm);
    number("geometry.source_to_detector_mm", geometry.source_to_detector_mm);
  }
  number("geometry.pixel_mm", geometry.pixel_width_mm);
  config_.set("geometry.angles_deg", io::Node::numbers(geometry.angles_deg));
  if (geometry.axis_column) number("geometry.axis_column", *geometry.axis_column);
  if (geometry.roll_deg != 0) number("geometry.roll_deg", geometry.roll_deg);
  number("geometry.tilt_deg", geometry.tilt_deg);
  number("geometry.helix_mm_per_turn", geometry.helix_mm_per_turn);
  config_.apply("reconstruction.device=cpu");
}

LabFiles::~LabFiles() {
  std::error_code fault;
  fs::remove_all(folder_, fault);
}

Cured LabFiles::cured(const std::vector<std::string>& assignments) const {
  io::Document config = config_;
  for (const std::string& assignment : assignments) config.apply(assignment);
  Job job(io::Config(std::move(config)), {});
  Diagnosis diagnosis = cure(job, {}, {});
  return {std::move(job), std::move(diagnosis)};
}

Cured LabFiles::as_given(std::vector<std::string> assignments) const {
  assignments.emplace_back("inspection={cure: false, accept: all}");
  return cured(assignments);
}

}  // namespace tomonest::test
