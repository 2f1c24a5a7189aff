#include "io/config/config.hpp"

#include <fmt/format.h>

#include <array>

#include "io/config/field.hpp"

namespace tomonest::io {
namespace {

std::vector<fs::path> paths_of(const Field& field) {
  if (field.is_list() && field.items().empty()) field.fail("the list is empty");
  std::vector<fs::path> paths;
  for (const Field& item : field.items()) paths.push_back(item.path());
  return paths;
}

/// [first, last]. If it is absent, its end stays at kMaxSide until the images' size is known.
Range pixel_range(const Field& field) {
  if (!field) return {0, kMaxSide + 1};
  const std::vector<Field> ends = field.items(2);
  const Index first = ends[0].integer(0, kMaxSide - 1);
  return {first, ends[1].integer(first, kMaxSide - 1) + 1};
}

PixelRegion region_of(const Field& field) {
  field.keys({"columns", "rows"});
  return {pixel_range(field["columns"]), pixel_range(field["rows"])};
}

RawFormat read_raw(const Field& raw) {
  raw.keys({"size", "type", "byte_order", "header_bytes"});
  const std::vector<Field> size = raw["size"].items(2);
  return {size[0].integer(1, kMaxSide), size[1].integer(1, kMaxSide),
          parse_name<PixelType>(raw["type"].where(), raw["type"].text()),
          raw["byte_order"] && raw["byte_order"].one_of({"little", "big"}) == 1,
          raw["header_bytes"] ? raw["header_bytes"].integer(0, 1024 * kGiB) : 0};
}

ViewChoice read_views(const Field& views) {
  views.keys({"first", "last", "step", "skip"});
  ViewChoice choice;
  if (views["first"]) choice.first = views["first"].integer(0, kMaxViews);
  if (views["last"]) choice.last = views["last"].integer(choice.first, kMaxViews);
  if (views["step"]) choice.step = views["step"].integer(1, kMaxViews);
  for (const Field& skip : views["skip"].items()) choice.skip.push_back(skip.integer(0, kMaxViews));
  return choice;
}

void read_projections(const Field& section, ProjectionsConfig& config, Corrections& corrections) {
  section.keys({"files", "values", "flats", "darks", "white_level", "image_key", "raw", "transpose", "flip", "crop",
                "views", "binning"});
  if (!section["files"]) section["files"].fail("this key is required: it names the projections");
  config.files = paths_of(section["files"]);
  config.flats = paths_of(section["flats"]);
  config.darks = paths_of(section["darks"]);
  if (section["image_key"]) config.image_key = section["image_key"].path();
  if (section["raw"]) config.raw = read_raw(section["raw"]);
  config.transpose = section["transpose"] && section["transpose"].boolean();
  for (const Field& axis : section["flip"].items())
    (axis.one_of({"columns", "rows"}) == 0 ? config.flip_columns : config.flip_rows) = true;
  config.views = read_views(section["views"]);

  corrections.values = section["values"].choice(Values::intensity);
  const Field white = section["white_level"];
  if (white.is_map()) {
    corrections.air = region_of(white);
  } else if (white.is("auto")) {
    corrections.estimate_white_level = true;
  } else if (white) {
    corrections.white_level = white.positive();
  }
  if (section["crop"]) corrections.crop = region_of(section["crop"]);
  if (section["binning"]) corrections.binning = section["binning"].integer(1, 64);
}

AnglesConfig read_angles(const Field& field) {
  AnglesConfig angles;
  if (field.is_map()) {
    field.keys({"start", "step", "arc", "last"});
    if (field["start"]) angles.start = field["start"].number();
    int given = 0;
    for (const auto& [key, value] : {std::pair{"step", &angles.step}, {"arc", &angles.arc}, {"last", &angles.last}}) {
      if (!field[key]) continue;
      *value = field[key].number();
      ++given;
    }
    if (given != 1) field.fail("give exactly one of step, arc and last");
  } else if (field.is_list()) {
    angles.list = field.numbers();
    if (angles.list.empty()) field.fail("the list is empty");
  } else if (field) {
    angles.file = field.path();
  }
  return angles;
}

void refuse_with(const Field& section, const std::vector<std::string>& keys, const std::string& reason) {
  for (const std::string& key : keys) {
    if (section[key]) section[key].fail("remove this key: " + reason);
  }
}

void read_circular(const Field& section, GeometryConfig& config) {
  CircularGeometry& circular = config.circular;
  if (circular.beam == Beam::cone) {
    circular.source_to_axis_mm = section["source_to_axis_mm"].positive();
    circular.source_to_detector_mm = section["source_to_detector_mm"].positive();
    if (!config.has_pixel_size) section["pixel_mm"].fail("a cone beam needs this key");
  } else {
    refuse_with(section, {"source_to_axis_mm", "source_to_detector_mm"}, "a parallel beam has no source point");
  }
  config.angles = read_angles(section["angles_deg"]);
  config.unknowns = {section["axis_column"].is("auto"), section["roll_deg"].is("auto")};
  if (section["axis_column"] && !config.unknowns.axis) circular.axis_column = section["axis_column"].number();
  if (section["roll_deg"] && !config.unknowns.roll) circular.roll_deg = section["roll_deg"].number();
  if (section["central_row"]) circular.central_row = section["central_row"].number();
}

void read_geometry(const Field& section, GeometryConfig& config, Settings& settings) {
  section.keys({"beam", "source_to_axis_mm", "source_to_detector_mm", "pixel_mm", "angles_deg", "axis_column",
                "roll_deg", "central_row", "vectors", "rtk", "redundancy"});
  const Field beam = section["beam"];
  if (beam.is("helical") || beam.is("spiral") || beam.is("curved"))
    beam.fail("helical scans and curved detectors are not supported");
  config.circular.beam = beam.choice(Beam::cone);
  settings.redundancy = section["redundancy"].choice(Redundancy::automatic);
  if (const Field pixel = section["pixel_mm"]) {
    const std::vector<Field> sides = pixel.is_list() ? pixel.items(2) : std::vector(2, pixel);
    config.circular.pixel_width_mm = sides[0].positive();
    config.circular.pixel_height_mm = sides[1].positive();
    config.has_pixel_size = true;
  }
  if (!section["vectors"] && !section["rtk"]) return read_circular(section, config);

  const std::string key = section["rtk"] ? "rtk" : "vectors";
  (section["rtk"] ? config.rtk : config.vectors) = section[key].path();
  refuse_with(section,
              {"source_to_axis_mm", "source_to_detector_mm", "angles_deg", "axis_column", "roll_deg", "central_row",
               section["rtk"] ? "vectors" : "pixel_mm"},
              key + " replaces it");
}

void read_corrections(const Field& section, Corrections& corrections) {
  section.keys({"bad_pixels", "outliers", "rings", "beam_hardening", "truncation"});
  corrections.bad_pixels = section["bad_pixels"] && section["bad_pixels"].boolean();
  if (const Field outliers = section["outliers"]; outliers && !outliers.is("off") && !outliers.is("false")) {
    corrections.outlier_threshold = outliers.keys({"threshold", "size"})["threshold"].positive();
    if (outliers["size"]) corrections.outlier_size = static_cast<int>(outliers["size"].integer(3, kMaxOutlierSize));
    if (corrections.outlier_size % 2 == 0) outliers["size"].fail("it must be odd");
  }
  if (section["rings"]) corrections.rings = section["rings"].integer(0, 256);
  if (section["beam_hardening"]) corrections.beam_hardening = section["beam_hardening"].numbers();
  corrections.truncation = section["truncation"].choice(Truncation::automatic);
}

void read_volume(const Field& section, GridRequest& grid, Settings& settings) {
  section.keys({"size", "voxel_mm", "center_mm", "mask"});
  if (section["size"]) {
    const std::vector<Field> size = section["size"].items(3);
    grid.size = {size[0].integer(1, kMaxSide), size[1].integer(1, kMaxSide), size[2].integer(1, kMaxSide)};
  }
  if (section["voxel_mm"]) grid.voxel_mm = section["voxel_mm"].lengths();
  if (section["center_mm"]) grid.center_mm = section["center_mm"].vector();
  if (section["mask"]) settings.mask = section["mask"].boolean();
}

void read_reconstruction(const Field& section, Settings& settings) {
  section.keys({"filter", "cutoff", "device", "kernel", "writes", "sampling", "gpu_memory", "host_memory"});
  settings.filter = section["filter"].choice(Filter::ramp);
  if (section["cutoff"]) settings.cutoff = section["cutoff"].positive();
  if (settings.cutoff > 1) section["cutoff"].fail("it is a share of the Nyquist frequency, so at most 1");
  if (const Field device = section["device"]; device.is_list()) {
    settings.device = Device::cuda;
    if (device.items().empty() || device.items().size() > 64) device.fail("list 1 to 64 GPU numbers");
    for (const Field& gpu : device.items()) settings.gpus.push_back(static_cast<int>(gpu.integer(0, 1023)));
  } else {
    settings.device = device.choice(Device::automatic);
  }
  settings.launch.kernel = section["kernel"].choice(Kernel::tiles);
  settings.launch.writes = section["writes"].choice(Writes::partitioned);
  settings.sampling = section["sampling"].choice(Sampling::automatic);
  for (const auto& [key, budget] :
       {std::pair{"gpu_memory", &settings.gpu_memory}, {"host_memory", &settings.host_memory}}) {
    const Field field = section[key];
    if (field && !field.is("auto")) *budget = field.blame([&] { return parse_bytes(field.text()); });
  }
}

Output read_output(const Field& section) {
  section.keys({"volume", "type", "range", "water_per_mm"});
  Output output;
  if (section["volume"]) output.path = section["volume"].path();
  if (section["type"]) {
    constexpr std::array kTypes{PixelType::float32, PixelType::uint8, PixelType::uint16, PixelType::int16};
    output.type = kTypes.at(section["type"].one_of({"float32", "uint8", "uint16", "int16"}));
  }
  if (const Field range = section["range"]; range && !range.is("auto")) {
    const std::vector<Field> ends = range.items(2);
    output.range = {ends[0].number(), ends[1].number()};
    if (!(ends[0].number() < ends[1].number())) range.fail("the first value must be below the second");
    if (!is_integer(output.type)) range.fail("it applies to integer types; set output.type too");
  }
  if (section["water_per_mm"]) output.water_per_mm = section["water_per_mm"].positive();
  return output;
}

}  // namespace

Config::Config(Document source) : document(std::move(source)) {
  const Field root(document);
  if (root["version"] && root["version"].number() != 1) root["version"].fail("this program reads version 1");
  root.keys({"version", "projections", "geometry", "corrections", "volume", "reconstruction", "output"});
  read_projections(root["projections"], projections, corrections);
  read_geometry(root["geometry"], geometry, settings);
  read_corrections(root["corrections"], corrections);
  read_volume(root["volume"], grid, settings);
  read_reconstruction(root["reconstruction"], settings);
  output = read_output(root["output"]);
}

Config load_config(const fs::path& path, const std::vector<std::string>& assignments) {
  Document document = Document::load(path);
  for (const std::string& assignment : assignments) document.apply(assignment);
  return Config(std::move(document));
}

}  // namespace tomonest::io
