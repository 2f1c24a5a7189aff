#include "job/run/figures.hpp"

namespace tomonest {
namespace {

/// The lowest and the highest point that all views saw, on the axis and at the field's rim, which nears the source.
Json heights_seen(const FieldOfView& field) {
  const Scan& scan = field.scan;
  const Orbit& orbit = field.orbit;
  if (field.helix) return {{"axis", field.helix->seen_mm()}, {"rim", field.helix->seen_mm()}};
  const double radius = field.redundancy.field_radius_mm;
  if (orbit.is_laminography()) {
    const double left = 1 - radius / orbit.plane_radius_mm;
    return {
        {"axis", {orbit.z_low_mm, orbit.z_high_mm}},
        {"rim",
         {std::lerp(orbit.z_middle_mm, orbit.z_low_mm, left), std::lerp(orbit.z_middle_mm, orbit.z_high_mm, left)}}};
  }
  const double nearer = scan.beam == Beam::cone ? radius / orbit.radius_mm : 0;
  const auto seen_by_all = [&](double z, double sign) {
    const double from_source = z - scan.views[0].source.z;
    return z - sign * nearer * std::abs(from_source);
  };
  return {{"axis", {orbit.z_low_mm, orbit.z_high_mm}},
          {"rim", {seen_by_all(orbit.z_low_mm, -1), seen_by_all(orbit.z_high_mm, 1)}}};
}

Json describe_field(const FieldOfView& field) {
  Json report{{"seen_z_mm", heights_seen(field)}};
  const double feed_mm = 2 * kPi * field.orbit.rise_mm;
  if (field.helix) {
    report["helix_mm_per_turn"] = feed_mm;
    report["pitch"] = std::abs(feed_mm) / (field.orbit.pixel_height_mm * static_cast<double>(field.scan.rows));
  }
  if (field.orbit.is_laminography()) report["tilt_deg"] = degrees(field.orbit.tilt);
  return report;
}

/// Where the farthest of a solver's Stores lies.
const char* place_of_state(const Plan& plan) {
  const Location farthest = std::ranges::max(plan.stores, {}, &PlacedStore::farthest).farthest;
  if (farthest == Location::file) return "files";
  return farthest == Location::device && plan.target.device == Device::cuda ? "gpu" : "host";
}

/// The share of a helix's views in which a voxel on the axis falls on the detector, as a mean over the slices.
double share_seen_on_helix(const Json& report) {
  const double feed = std::abs(report["helix_mm_per_turn"].get<double>());
  const double half_height = feed / report["pitch"].get<double>() / 2;
  const double half_travel = feed * report["arc_deg"].get<double>() / 720;
  const auto [low, high] = report["seen_z_mm"]["axis"].get<std::array<double, 2>>();
  const double first = report["origin_mm"][2].get<double>() - (low + high) / 2;
  const auto slices = report["size"][2].get<Index>();
  double sum = 0;
  for (Index slice = 0; slice < slices; ++slice) {
    const double z = first + static_cast<double>(slice) * report["voxel_mm"][2].get<double>();
    sum += std::max(std::min(z + half_height, half_travel) - std::max(z - half_height, -half_travel), 0.0);
  }
  return sum / (2 * half_travel * static_cast<double>(slices));
}

}  // namespace

Json describe(const Job& job, const PreparedScan& scan, const Outline& outline, const Plan& plan, Index output_bytes) {
  const Settings& settings = job.request.settings;
  const RedundancyWeights redundancy = outline.field != nullptr ? outline.field->redundancy : RedundancyWeights{};
  const StackShape shape = job.source->shape();
  const Grid& grid = outline.grid;
  const Target& target = plan.target;
  const bool gpu = target.device == Device::cuda;
  Json report{{"output", job.config.output.path.string()},
              {"device", name_of(target.device)},
              {"device_name", target.name},
              {"kernel", gpu ? name_of(target.launch_for(settings.launch).kernel) : "cpu"},
              {"writes", name_of(gpu ? settings.launch.writes : Writes::partitioned)},
              {"sampling", name_of(target.sampling)},
              {"sampling_note", target.sampling_note},
              {"method", name_of(settings.method)},
              {"filter", name_of(settings.filter)},
              {"beam", name_of(job.request.scan.beam)},
              {"views", shape.views},
              {"detector", {shape.columns, shape.rows}},
              {"arc_deg", redundancy.arc_deg},
              {"redundancy", name_of(redundancy.kind)},
              {"truncation", outline.extends_rows ? "extend" : "none"},
              {"field_radius_mm", redundancy.field_radius_mm},
              {"size", grid.size},
              {"voxel_mm", json_of(grid.voxel_mm)},
              {"origin_mm", json_of(grid.origin())},
              {"slabs", plan.slabs.size()},
              {"batch", plan.batch},
              {"host_bytes", plan.bytes.host},
              {"gpu_bytes", plan.bytes.gpu},
              {"bytes_to_read", plan.bytes_to_read},
              {"disk_bytes", output_bytes + plan.file_bytes() + plan.checkpoint_bytes},
              {"bad_pixels", scan.calibration().bad_pixels}};
  if (const auto& circular = job.circular) {
    report["axis_column"] = circular->axis_column_in(shape.columns);
    report["roll_deg"] = circular->roll_deg;
    const double shift = circular->axis_column_in(shape.columns) - 0.5 * static_cast<double>(shape.columns - 1);
    report["axis_shift"] = {{"pixels", shift},
                            {"detector_mm", shift * circular->pixel_width_mm},
                            {"object_mm", shift * circular->pixel_at_axis_mm()}};
  }
  if (outline.field != nullptr) report.update(describe_field(*outline.field));
  if (job.request.scan.curve_radius_mm != 0) report["detector_radius_mm"] = job.request.scan.curve_radius_mm;
  if (outline.better_method) report["suggested_method"] = name_of(*outline.better_method);
  report["length_unit"] = job.config.output.length_unit();
  if (const auto level = scan.calibration().white_level) report["white_level"] = *level;
  if (const LargerSample* sample = scan.larger_sample())
    report["sample_center_mm"] = {sample->centre_mm.x, sample->centre_mm.y};
  if (outline.solver_grid) report.update({{"solver_size", outline.solver_grid->size}, {"state", place_of_state(plan)}});
  return report;
}

Json json_of(const Solution& solution, const Settings& settings) {
  Json report = Json::object();
  if (!solution.history.empty()) report = {{"passes", solution.history.size()}, {"settled", solution.settled}};
  for (const Iteration& done : solution.history) {
    report["history"].push_back({{"pass", done.pass},
                                 {"residual", done.residual},
                                 {"cost", done.cost},
                                 {"change", done.change},
                                 {"subsets", done.subsets}});
  }
  if (const auto [beta, delta, sigma] = solution.penalty; settings.method == Method::iterative)
    report.update({{"strength", settings.strength}, {"weight", beta}, {"edge", delta}, {"noise", sigma}});
  return report;
}

Json with_figures(Json report, const RunFigures& figures) {
  const Tally& tally = figures.tally;
  const auto size = report["size"].get<std::array<Index, 3>>();
  const double seen = report.contains("pitch") ? share_seen_on_helix(report) : 1;
  const double giga_updates =
      static_cast<double>(figures.slices * size[0] * size[1]) * seen * report["views"].get<double>() / 1e9;
  const double projections = figures.passes > 0 ? 2 * static_cast<double>(figures.passes) : 1;
  const double summing = figures.passes > 0 ? figures.pass_seconds : tally.backproject_seconds;
  report.update({{"resumed_slices", size[2] - figures.slices},
                 {"processes", figures.processes},
                 {"child_grids", tally.child_grids},
                 {"repaired_pixels", tally.repaired_pixels},
                 {"seconds", figures.seconds},
                 {"gups", projections * giga_updates / figures.seconds},
                 {"backprojection_gups", figures.slices > 0 ? projections * giga_updates / summing : 0},
                 {"stage_seconds",
                  {{"setup", figures.setup_seconds},
                   {"read", tally.read_seconds},
                   {"filter", tally.filter_seconds},
                   {"backproject", tally.backproject_seconds},
                   {"write", tally.write_seconds}}}});
  if (report.contains("passes")) {
    report["resumed_passes"] = report["passes"].get<Index>() - figures.passes;
    report["stage_seconds"]["passes"] = figures.pass_seconds;
  }
  return report;
}

}  // namespace tomonest
