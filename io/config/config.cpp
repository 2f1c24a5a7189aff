#include "io/config/config.hpp"

#include "io/config/keys.hpp"
#include "io/formats/formats.hpp"
#include "io/text/text_file.hpp"

namespace tomonest::io {
namespace {

void refuse_with(const Field& section, const std::vector<std::string>& keys, const std::string& reason) {
  for (const std::string& key : keys) {
    if (section[key]) section[key].fail("remove this key: " + reason);
  }
}

/// It comes before the keys are checked, since a key that must go needs no valid value.
void refuse_conflicts(const Field& geometry) {
  const Field beam = geometry["beam"];
  if (beam.is("helical") || beam.is("spiral"))
    beam.fail("a helical scan is a cone or a parallel beam with helix_mm_per_turn");
  if (beam.is("curved")) beam.fail("a curved detector is a cone beam with detector: cylinder");
  if (geometry["rtk"]) refuse_with(geometry, {"detector"}, "rtk replaces it");
  const std::vector<std::string> distances{"source_to_axis_mm", "source_to_detector_mm"};
  for (const auto& [key, other] : {std::pair<std::string, std::string>{"rtk", "vectors"}, {"vectors", "pixel_mm"}}) {
    if (!geometry[key]) continue;
    refuse_with(geometry, distances, key + " replaces it");
    refuse_with(geometry,
                {"angles_deg", "axis_column", "roll_deg", "central_row", "shifts", "height_mm", "helix_mm_per_turn",
                 "tilt_deg", "detector_slant_deg", "detector_tilt_deg", other},
                key + " replaces it");
  }
  if (beam.is("parallel")) refuse_with(geometry, distances, "a parallel beam has no source point");
}

void require_cone_keys(const Field& geometry) {
  for (const char* key : {"source_to_axis_mm", "source_to_detector_mm", "pixel_mm"}) {
    if (!geometry[key]) geometry[key].fail("a cone beam needs this key");
  }
}

/// Only a solver can use what is known of the sample, so `auto` then takes one.
void require_solver_for_knowledge(const Field& section, Settings& settings) {
  for (const char* key : {"start", "support", "upper_per_mm"}) {
    if (!section[key] || settings.method != Method::fbp) continue;
    if (section["method"].is("fbp")) section[key].fail("only a solver can use it; remove it, or method: fbp");
    settings.method = Method::iterative;
  }
}

/// `field` has been checked, if it is present.
Document all_fallbacks() {
  Document all;
  for (const Key& key : config_keys()) {
    if (!key.fallback.empty()) all.set(key.name, parse_value(key.fallback));
  }
  return all;
}

void read_key(const Key& key, const Field& field, Config& config) {
  static const Document fallbacks = all_fallbacks();
  if (field || !key.fallback.empty()) key.binding.read(field ? field : Field(fallbacks)[key.name], config);
}

void close_region(std::optional<PixelRegion>& region, const Scan& scan) {
  if (region && region->columns.end == kOpenEnd) region->columns.end = scan.columns;
  if (region && region->rows.end == kOpenEnd) region->rows.end = scan.rows;
}

}  // namespace

Config::Config(Document source) : document(std::move(source)) {
  const Field root(document);
  // Another version may have other keys, so this comes first.
  if (root["version"] && root["version"].number() != kConfigVersion)
    root["version"].fail("this program reads version " + std::to_string(kConfigVersion));
  refuse_conflicts(root["geometry"]);
  check(root, config_type());
  for (const Key& key : config_keys()) read_key(key, root[key.name], *this);
  settings.launch.may_fall_back = !root["reconstruction.kernel"];
  require_solver_for_knowledge(root["reconstruction"], settings);
  if (!root["output.type"]) output.type = usual_type(output.path);
  if (output.range && !is_integer(output.type))
    root["output.range"].fail("it applies to integer types; set output.type too");
  grid.has_center = static_cast<bool>(root["volume.center_mm"]);
  if (!grid.has_center) grid.center_mm.z = geometry.circular.height_mm;
  if (geometry.is_circular() && geometry.circular.beam == Beam::cone) require_cone_keys(root["geometry"]);
}

Config config_of_keywords(const Document& keywords) {
  Config config;
  for (const Key& key : config_keys()) {
    if (key.keyword_of.empty()) continue;
    const Field field = Field(keywords)[key.short_name()];
    if (field) check(field, key.type);
    read_key(key, field, config);
  }
  config.settings.launch.may_fall_back = !Field(keywords)["kernel"];
  return config;
}

Document resolved_document(const Config& config) {
  Document document = config.document;
  document.set("version", node_of(kConfigVersion));
  for (const Key& key : config_keys()) {
    Node value = key.resolved ? key.binding.write(config) : Node{};
    if (value.kind != Node::Kind::empty) document.set(key.name, std::move(value));
  }
  return document;
}

Request make_request(const Config& config, Scan scan) {
  Request request{
      .scan = std::move(scan), .grid = config.grid, .corrections = config.corrections, .settings = config.settings};
  close_region(request.corrections.crop, request.scan);
  close_region(request.corrections.air, request.scan);
  return request;
}

Document load_document(const fs::path& path, const std::vector<std::string>& assignments) {
  Document document = Document::load(path);
  for (const std::string& assignment : assignments) document.apply(assignment);
  return document;
}

void relax_inspection(Document& document, const std::vector<std::string>& accepted, bool as_given) {
  if (as_given) {
    document.set("inspection.cure", Node::word("false"));
    document.set("inspection.accept", Node::word("all"));
  }
  if (accepted.empty()) return;
  std::vector<Node> kinds;
  if (const Node* stated = document.find("inspection.accept"))
    kinds = stated->kind == Node::Kind::list ? stated->items : std::vector{*stated};
  for (const std::string& some : accepted) {
    for (const std::string_view kind : split(some, ',')) kinds.push_back(Node::string(std::string(trim(kind))));
  }
  document.set("inspection.accept", Node::list(std::move(kinds)));
}

Config load_config(const fs::path& path, const std::vector<std::string>& assignments) {
  return Config(load_document(path, assignments));
}

}  // namespace tomonest::io
