#include "io/config/compound_values.hpp"

#include <fmt/format.h>

namespace tomonest::io {
namespace {

/// [first, last]. If it is absent, it ends past any image, until `make_request` knows the images' size.
Range pixel_range(const Field& field) {
  if (!field) return {0, kOpenEnd};
  const std::vector<Field> ends = field.items();
  const Index first = ends[0].integer();
  return {first, ends[1].integer(first, kMaxSide - 1) + 1};
}

PixelRegion region_of(const Field& field) {
  return {.columns = pixel_range(field["columns"]), .rows = pixel_range(field["rows"])};
}

}  // namespace

void read_white_level(const Field& field, Config& config) {
  if (field.is_map()) {
    config.corrections.air = region_of(field);
  } else if (field.is("auto")) {
    config.corrections.estimate_white_level = true;
  } else {
    config.corrections.white_level = field.number();
  }
}

void read_air(const Field& field, Config& config) {
  if (config.corrections.air) field.fail("white_level names a region of air already");
  if (!field.is_map()) return;
  config.corrections.air = region_of(field);
  if (field["level"]) config.corrections.air_level = field["level"].number();
}

void read_offset(const Field& field, Config& config) {
  config.projections.finds_offset = field.is("auto");
  if (!field.is("auto")) config.corrections.offset = field.number();
}

void read_raw(const Field& field, Config& config) {
  const std::vector<Field> size = field["size"].items();
  config.projections.raw = RawFormat{.columns = size[0].integer(),
                                     .rows = size[1].integer(),
                                     .type = field["type"].choice<PixelType>(),
                                     .big_endian = field["byte_order"].is("big"),
                                     .header_bytes = field["header_bytes"] ? field["header_bytes"].integer() : 0};
}

void read_flip(const Field& field, Config& config) {
  for (const Field& axis : field.items()) {
    if (axis.is("columns")) config.projections.flip_columns = true;
    if (axis.is("rows")) config.projections.flip_rows = true;
  }
}

void read_crop(const Field& field, Config& config) { config.corrections.crop = region_of(field); }

void read_views(const Field& field, Config& config) {
  ViewChoice& views = config.projections.views;
  if (field["first"]) views.first = field["first"].integer();
  if (field["last"]) views.last = field["last"].integer(views.first, kMaxViews);
  if (field["step"]) views.step = field["step"].integer();
  read_value(field["skip"], views.skip);
  if (const Field keep = field["keep"])
    keep.is_list() ? read_value(keep, views.keep) : read_value(keep, views.keep_file);
}

Node write_views(const Config& config) {
  const std::optional<fs::path>& file = config.projections.views.keep_file;
  if (!file) return {};
  Document document = config.document;
  document.set("projections.views.keep", node_of(*file));
  return *document.find("projections.views");
}

void read_support(const Field& field, Config& config) {
  config.knowledge.carves_hull = field.is("auto");
  if (!config.knowledge.carves_hull) read_value(field, config.knowledge.support);
}

void read_pixel(const Field& field, Config& config) {
  const std::vector<double> sides = field.numbers();
  config.geometry.circular.pixel_width_mm = sides.front();
  config.geometry.circular.pixel_height_mm = sides.back();
  config.geometry.has_pixel_size = true;
}

void read_angles(const Field& field, Config& config) {
  AnglesConfig& angles = config.geometry.angles;
  if (field.is_list()) return read_value(field, angles.list);
  if (!field.is_map()) return read_value(field, angles.file);
  if (field["start"]) angles.start = field["start"].number();
  if (field["count"]) angles.count = field["count"].integer();
  int given = 0;
  for (const auto& [key, value] : {std::pair{"step", &angles.step}, {"arc", &angles.arc}, {"last", &angles.last}}) {
    if (!field[key]) continue;
    *value = field[key].number();
    ++given;
  }
  if (given != 1) field.fail("give exactly one of step, arc and last");
}

void read_axis(const Field& field, Config& config) {
  config.geometry.unknowns.axis = field.is("auto");
  read_value(field, config.geometry.circular.axis_column);
}

void read_roll(const Field& field, Config& config) {
  config.geometry.unknowns.roll = field.is("auto");
  if (!field.is("auto")) config.geometry.circular.roll_deg = field.number();
}

void read_slant(const Field& field, Config& config) {
  if (!field.is("auto")) config.geometry.circular.detector_slant_deg = field.number();
}

void read_shifts(const Field& field, Config& config) {
  if (field.is("auto") || field.is("off") || field.is("false")) return;
  if (!field.is_map()) return read_value(field, config.geometry.shifts);
  ShiftRows& rows = config.geometry.listed_shifts;
  for (std::size_t column = 0; column < kShiftColumns.size(); ++column) {
    const Field list = field[kShiftColumns[column]];
    if (!list) continue;
    const std::vector<double> values = list.numbers();
    if (rows.empty()) rows.resize(values.size());
    if (values.size() != rows.size())
      list.fail(fmt::format("it has {} numbers, and the list before it {}", values.size(), rows.size()));
    for (std::size_t view = 0; view < rows.size(); ++view) rows[view][column] = values[view];
  }
}

void read_bad_pixels(const Field& field, Config& config) {
  config.corrections.stuck_pixels = field.is("stuck");
  config.corrections.bad_pixels = !field.is("stuck") && field.boolean();
}

void read_outliers(const Field& field, Config& config) {
  if (!field.is_map()) return;
  config.corrections.outlier_threshold = field["threshold"].number();
  if (field["size"]) config.corrections.outlier_size = static_cast<int>(field["size"].integer());
  if (field["spots"]) config.corrections.spots = field["spots"].choice<Spots>();
}

void read_paganin(const Field& field, Config& config) {
  if (!field.is_map()) return;
  Paganin& paganin = config.corrections.paganin.emplace();
  paganin.delta_beta = field["delta_beta"].number();
  paganin.energy_kev = field["energy_kev"].number();
  if (field["distance_mm"]) paganin.distance_mm = field["distance_mm"].number();
}

void read_beam_hardening(const Field& field, Config& config) {
  if (field.is_list()) read_value(field, config.corrections.beam_hardening);
  if (field.is("auto")) config.corrections.curve_search = CurveSearch::automatic;
  if (field.is("uniform")) config.corrections.curve_search = CurveSearch::uniform;
}

void read_metal(const Field& field, Config& config) {
  config.corrections.finds_metal = field.is("auto");
  if (!field.is("auto") && !field.is("off") && !field.is("false")) config.corrections.metal_per_mm = field.number();
}

void read_method(const Field& field, Config& config) {
  config.settings.method = field.is("auto") ? Method::fbp : field.choice<Method>();
}

void read_accept(const Field& field, Config& config) {
  for (const Field& kind : field.items()) {
    for (const char* name : Names<Fault>::kAll) {
      if (kind.is("all") || kind.is(name)) config.inspection.accepted.insert(*find_name<Fault>(name));
    }
  }
}

void read_device(const Field& field, Config& config) {
  if (!field.is_list()) return read_value(field, config.settings.device);
  config.settings.device = Device::cuda;
  for (const Field& gpu : field.items()) config.settings.gpus.push_back(static_cast<int>(gpu.integer()));
}

void read_range(const Field& field, Config& config) {
  if (field.is("auto")) return;
  const std::vector<double> ends = field.numbers();
  if (!(ends[0] < ends[1])) field.fail("the first value must be below the second");

  config.output.range = {ends[0], ends[1]};
}

Node write_pixel(const Config& config) {
  const CircularGeometry& circular = config.geometry.circular;
  const bool known = config.geometry.is_circular() && !config.output.in_pixels;
  return known ? Node::numbers({circular.pixel_width_mm, circular.pixel_height_mm}) : Node{};
}

Node write_roll(const Config& config) {
  return config.geometry.is_circular() ? Node::number(config.geometry.circular.roll_deg) : Node{};
}

Node node_of(const ShiftRows& rows) {
  Node table = Node::map({});
  for (const std::size_t column : used_columns(rows))
    table.items.emplace_back(Node::numbers(column_of(rows, column))).key = kShiftColumns[column];
  return table;
}

Node write_device(const Config& config) {
  return config.settings.gpus.empty() ? node_of(config.settings.device) : Node{};
}

}  // namespace tomonest::io
