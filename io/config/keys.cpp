#include "io/config/keys.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace tomonest::io {
namespace {

using Json = nlohmann::ordered_json;

}  // namespace

Json json_of(const Node& node) {
  if (node.kind == Node::Kind::scalar) {
    // A number or a boolean is JSON as it stands, and a word is not.
    return Json::accept(node.text) ? Json::parse(node.text) : Json(node.text);
  }
  Json items = node.kind == Node::Kind::map ? Json::object() : Json::array();
  for (const Node& item : node.items) (items.is_object() ? items[item.key] : items.emplace_back()) = json_of(item);
  return items;
}

std::vector<std::string> config_sections() {
  std::vector<std::string> sections;
  for (const Key& key : config_keys()) sections.push_back(key.section());
  sections.erase(std::unique(sections.begin(), sections.end()), sections.end());
  return sections;
}

ValueType config_type() {
  ValueType root = types::map({types::member("version", types::integer(kConfigVersion, kConfigVersion))});
  for (const std::string& name : config_sections()) {
    ValueType section = types::member(name, types::map({}));
    for (const Key& key : config_keys()) {
      if (key.section() != name) continue;
      section.parts.push_back(types::member(key.short_name(), key.type));
      section.required = section.required || key.type.required;
    }
    root.parts.push_back(std::move(section));
  }
  return root;
}

Json describe_keys() {
  Json schema{{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "tomonest config"}};
  schema.update(schema_of(config_type()));
  schema["properties"]["version"].update({{"description", "The version of this format."}, {"default", kConfigVersion}});
  Json keys = Json::array();
  for (const Key& key : config_keys()) {
    Json& property = schema["properties"][key.section()]["properties"][key.short_name()];
    property["description"] = key.meaning;
    if (!key.fallback.empty()) property["default"] = json_of(parse_value(key.fallback));
    keys.push_back({{"section", key.section()},
                    {"name", key.short_name()},
                    {"fallback", key.fallback},
                    {"if_absent", key.if_absent},
                    {"keyword_of", key.keyword_of},
                    {"schema", property}});
  }
  return {{"schema", schema}, {"keys", keys}};
}

}  // namespace tomonest::io
