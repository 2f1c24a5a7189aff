#include "job/job.hpp"

#include <fmt/format.h>

#include <optional>

#include "io/config/compound_values.hpp"
#include "io/config/field.hpp"
#include "job/alignment.hpp"
#include "job/geometry.hpp"
#include "job/knowledge.hpp"
#include "reconstruction/core/finding.hpp"
#include "reconstruction/core/machine.hpp"
#include "reconstruction/core/parallel.hpp"
#include "reconstruction/device/budgets.hpp"
#include "reconstruction/estimation/inspection/inspection.hpp"
#include "reconstruction/projectors/projector.hpp"

namespace tomonest {
namespace {

/// In the form that the config has, or else as a list.
io::Node multiplied(const io::AnglesConfig& given, std::vector<double> angles, double factor) {
  for (const auto& [key, value] : {std::pair{"step", given.step}, {"arc", given.arc}, {"last", given.last}}) {
    if (!value) continue;
    io::Node node =
        io::Node::map({{"start", io::Node::number(factor * given.start)}, {key, io::Node::number(factor * *value)}});
    if (given.count) node.items.emplace_back(io::Node::number(static_cast<double>(*given.count))).key = "count";
    return node;
  }
  for (double& angle : angles) angle *= factor;
  return io::Node::numbers(angles);
}

/// Nothing unless it is sure.
std::optional<double> axis_if_transposed(const io::Config& config, const Observer& observer) {
  io::Document document = config.document;
  document.set("projections.transpose", io::Node::word(config.projections.transpose ? "false" : "true"));
  for (const char* key : {"projections.crop", "geometry.axis_column", "geometry.central_row", "geometry.roll_deg"})
    document.set(key, {});
  const Observer quiet{.should_stop = observer.should_stop};
  try {
    const Job other{io::Config(document), quiet};
    const Alignment found = align(*other.source, *other.circular, other.request.corrections, {}, quiet);
    return found.axis_confidence >= kSureConfidence ? std::optional(found.axis_column) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;  // some key, such as a region of air, does not fit the transposed images
  }
}

}  // namespace

Job::Job(io::Config settings, const Observer& observer, const Opener& open)
    : config(std::move(settings)), thread_limit(limit_threads(config.settings.threads)) {
  guard.protect(config.document.path());
  Projections projections = open(config, guard);
  source = projections.source;

  Scan scan;
  if (config.geometry.is_circular()) {
    all_angles_deg = read_angles(config, projections, guard);
    circular = circular_geometry(config, projections, all_angles_deg, guard, doubts, observer);
    scan = traced([&] { return make_scan(*circular, source->shape().columns, source->shape().rows); });
  } else {
    scan = listed_scan(config, projections, guard, observer);
  }
  if (config.corrections.paganin && config.output.in_pixels)
    io::Field(config.document)["corrections.paganin"].fail("it needs the pixel's size; give geometry.pixel_mm");
  request = io::make_request(config, std::move(scan));
  request.settings.knowledge = open_knowledge(config, guard);
  set_references(request.corrections, std::move(projections.flats), std::move(projections.darks));
  request.corrections.flat_groups = std::move(projections.flat_groups);
  flat_times = projections.flat_times;
  projections_ = std::move(projections);
}

std::string Job::value_of(const std::string& key) const {
  const io::Node* value = config.document.find(key);
  if (value == nullptr) return "";
  return io::Field(config.document)[key].is("auto") ? "auto" : value->to_flow();
}

std::string Job::angles_times(double factor) const {
  return multiplied(config.geometry.angles, all_angles_deg, factor).to_flow();
}

std::string Job::shifts_value(const ShiftRows& rows) const {
  // A projection that `views` leaves out gets zeros.
  ShiftRows all(all_angles_deg.size());
  for (std::size_t view = 0; view < rows.size(); ++view) all[projections_.kept[view]] = rows[view];
  return io::node_of(all).to_flow();
}

Job Job::changed(const Keys& keys) const {
  io::Document document = config.document;
  bool reopens = false;
  for (const auto& [key, value] : keys) {
    document.set(key, io::parse_value(value));
    reopens = reopens || key.find(".skip") != std::string::npos || key == "projections.transpose" ||
              key == "projections.flats_over_time";
  }
  io::Config settings(std::move(document));
  settings.output = config.output;
  const auto open = [&](const io::Config& read, io::Guard& own) {
    own = guard;
    Projections projections = reopens ? open_projections(read, own) : projections_;
    if (reopens) {
      if (source->held_bytes() > 0)
        projections.source = std::make_shared<ImageSource>(projections.source->kept(source.get()));
      return projections;
    }
    const Corrections& found = request.corrections;
    projections.source = source;
    projections.flats = {found.flat, found.flat_frames};
    projections.darks = {found.dark, found.dark_frames};
    projections.flat_groups = found.flat_groups;
    return projections;
  };
  return {std::move(settings), {}, open};
}

void Job::keep_views(int processes) {
  constexpr Index kSmallScan = 64 * kMiB;
  const StackShape shape = source->shape();
  const Index stack = shape.views * source->image().info().frame_bytes();
  if (source->held_bytes() > 0 || (source->coded_rows() == 0 && stack > kSmallScan)) return;
  // Half of the budget must be left, and room for a thin slab and a small batch.
  const auto size = request.grid.size.value_or(std::array{2 * shape.columns, 2 * shape.columns, Index{1}});
  const Index least = Index{2} * kRun * (size[0] * size[1] + shape.rows * shape.columns) * kFloatBytes;
  const Index budget = host_budget(request.settings.host_memory, available_host_memory(), processes);
  if (stack + std::max({stack, least, kSmallScan}) <= budget) source = std::make_shared<ImageSource>(source->kept());
}

void Job::require_circular() const {
  if (circular) return;
  throw config.document.locate({config.geometry.rtk ? "geometry.rtk" : "geometry.vectors",
                                "a geometry from vectors or rtk cannot be aligned; only the circular keys can"});
}

Alignment Job::find_alignment(Unknowns unknowns, const Observer& observer) const {
  require_circular();
  Alignment found = traced([&] { return align(*source, *circular, request.corrections, unknowns, observer); });
  if (found.axis_confidence >= kSureConfidence || (found.roll_found && found.roll_confidence >= kSureConfidence))
    return found;
  if (const std::optional<double> column = axis_if_transposed(config, observer)) {
    found.lies_across = true;
    found.doubt +=
        fmt::format(". The axis lies across the images: with projections.transpose: {} it is found at column {:.2f}",
                    !config.projections.transpose, *column);
  }
  return found;
}

std::vector<std::pair<std::string, io::Node>> Job::changes_for(const Alignment& found) const {
  const auto rounded = [](double value) { return io::Node::number(to_thousandths(value)); };
  std::vector<std::pair<std::string, io::Node>> changes;
  if (found.axis_found) changes.emplace_back("axis_column", rounded(found.axis_column));
  if (found.roll_found) changes.emplace_back("roll_deg", rounded(found.roll_deg));
  if (found.sense == Sense::reversed)
    changes.emplace_back("angles_deg", multiplied(config.geometry.angles, all_angles_deg, -1));
  return changes;
}

void Job::resolve_alignment(const Observer& observer) {
  const Unknowns unknowns = config.geometry.unknowns;
  if (!circular || (!unknowns.axis && !unknowns.roll)) return;
  const Alignment found = find_alignment(unknowns, observer);
  if (unknowns.axis && !found.axis_found) {
    // A few dark or blank views are enough to hide the axis, and no reconstruction will now name them.
    const Inspection seen = traced([&] {
      return inspect({*source, request.scan, request.corrections, observer}, observer);
    });
    for (const Finding& finding : seen.findings) observer.warn(finding.message);
  }
  traced([&] { apply_alignment(found, unknowns, *circular, observer); });
  if (unknowns.roll) config.document.set("geometry.roll_deg", io::Node::number(0));
  for (const auto& [key, value] : changes_for(found)) config.document.set("geometry." + key, value);
  // The config gets the same rounded values, so that the resolved one gives the same bytes.
  const io::Output output = config.output;
  config = io::Config(config.document);
  config.output = output;
  request.scan = make_scan(*circular, request.scan.columns, request.scan.rows);
}

}  // namespace tomonest
