#include "io/config/value_type.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace tomonest::io {
namespace {

using Json = nlohmann::ordered_json;
using Kind = ValueType::Kind;

bool is_word_of(const Field& field, const ValueType& form) {
  if (form.kind == Kind::off) return field.is("off") || field.is("false");
  return std::any_of(form.words.begin(), form.words.end(), [&](const std::string& word) { return field.is(word); });
}

/// The form that `field` is written in, or else the one whose complaint will help most.
const ValueType& form_of(const Field& field, const std::vector<ValueType>& forms) {
  const ValueType* scalar = nullptr;
  for (const ValueType& form : forms) {
    if (form.kind == Kind::list && field.is_list()) return form;
    if (form.kind == Kind::map && field.is_map()) return form;
    if (is_word_of(field, form)) return form;
    if (form.kind != Kind::list && form.kind != Kind::map) scalar = &form;
  }
  const bool only_one_word = scalar == nullptr || scalar->kind == Kind::off || scalar->words.size() == 1;
  return only_one_word ? forms.back() : *scalar;
}

void check_number(const Field& field, const ValueType& type) {
  const double value = type.above_least ? field.positive() : field.number();
  if (value < type.least) field.fail(fmt::format("it must be at least {}, not {}", type.least, field.text()));
  if (value > type.most) field.fail(fmt::format("it must be at most {}, not {}", type.most, field.text()));
}

void check_integer(const Field& field, const ValueType& type) {
  const Index value = field.integer(static_cast<Index>(type.least), static_cast<Index>(type.most));
  if (type.odd && value % 2 == 0) field.fail("it must be odd");
}

void check_list(const Field& field, const ValueType& type) {
  const bool fixed = type.least == type.most;
  const std::vector<Field> items = fixed ? field.items(static_cast<std::size_t>(type.least)) : field.items();
  const auto count = static_cast<double>(items.size());
  if (count == 0 && type.least > 0) field.fail("the list is empty");
  if (count < type.least || count > type.most) {
    field.fail(fmt::format("expected a list of {} to {} values in [brackets]", type.least, type.most));
  }
  for (const Field& item : items) check(item, type.parts[0]);
}

void check_map(const Field& field, const ValueType& type) {
  std::vector<std::string> names;
  for (const ValueType& member : type.parts) names.push_back(member.name);
  field.keys(names);
  for (const ValueType& member : type.parts) {
    const Field value = field[member.name];
    if (value || (member.required && member.kind == Kind::map)) {
      check(value, member);
    } else if (member.required) {
      value.fail("this key is required");
    }
  }
}

/// JSON tells 1 from 1.0, and editors show it.
Json bound(double value) { return value == std::floor(value) ? Json(static_cast<Index>(value)) : Json(value); }

Json number_schema(const ValueType& type) {
  Json schema{{"type", type.kind == Kind::integer ? "integer" : "number"}};
  if (std::isfinite(type.least)) schema[type.above_least ? "exclusiveMinimum" : "minimum"] = bound(type.least);
  if (std::isfinite(type.most)) schema["maximum"] = bound(type.most);
  if (type.odd) schema["not"] = {{"multipleOf", 2}};
  return schema;
}

Json list_schema(const ValueType& type) {
  Json schema{{"type", "array"}, {"items", schema_of(type.parts[0])}};
  if (type.least > 0) schema["minItems"] = bound(type.least);
  if (std::isfinite(type.most)) schema["maxItems"] = bound(type.most);
  return schema;
}

Json map_schema(const ValueType& type) {
  Json schema{{"type", "object"}, {"properties", Json::object()}, {"additionalProperties", false}};
  for (const ValueType& member : type.parts) {
    schema["properties"][member.name] = schema_of(member);
    if (member.required) schema["required"].push_back(member.name);
  }
  return schema;
}

Json any_of_schema(const ValueType& type) {
  Json forms = Json::array();
  for (const ValueType& form : type.parts) {
    const Json schema = schema_of(form);
    const Json inner = schema.value("anyOf", Json::array({schema}));
    forms.insert(forms.end(), inner.begin(), inner.end());
  }
  return {{"anyOf", forms}};
}

}  // namespace

bool ValueType::takes_paths() const {
  return kind == Kind::path || std::ranges::any_of(parts, &ValueType::takes_paths);
}

void check(const Field& field, const ValueType& type) {
  switch (type.kind) {
    case Kind::word: field.one_of(type.words); break;
    case Kind::off: field.one_of({"off", "false"}); break;
    case Kind::boolean: field.boolean(); break;
    case Kind::number: check_number(field, type); break;
    case Kind::integer: check_integer(field, type); break;
    case Kind::text:
    case Kind::path: field.text(); break;
    case Kind::memory: field.bytes(); break;
    case Kind::list: check_list(field, type); break;
    case Kind::map: check_map(field, type); break;
    case Kind::any_of: check(field, form_of(field, type.parts)); break;
  }
}

Json schema_of(const ValueType& type) {
  switch (type.kind) {
    case Kind::word: return {{"enum", type.words}};
    case Kind::off: return {{"enum", Json::array({"off", false})}};
    case Kind::boolean: return {{"type", "boolean"}};
    case Kind::number:
    case Kind::integer: return number_schema(type);
    case Kind::text: return {{"type", Json::array({"string", "number"})}};
    case Kind::path: return {{"type", "string"}};
    case Kind::memory:
      return {{"anyOf",
               {{{"type", "string"}, {"pattern", "^[0-9.eE+]+ *([kKmMgGtT][iI]?)?[bB]?$"}},
                {{"type", "number"}, {"minimum", 1}}}}};
    case Kind::list: return list_schema(type);
    case Kind::map: return map_schema(type);
    case Kind::any_of: break;
  }
  return any_of_schema(type);
}

namespace types {

ValueType words(std::vector<std::string> words) { return {.kind = Kind::word, .words = std::move(words)}; }
ValueType automatic() { return words({"auto"}); }
ValueType off() { return {.kind = Kind::off}; }
ValueType boolean() { return {.kind = Kind::boolean}; }
ValueType number() { return {.kind = Kind::number}; }
ValueType positive(double most) { return {.kind = Kind::number, .least = 0, .most = most, .above_least = true}; }
ValueType text() { return {.kind = Kind::text}; }
ValueType path() { return {.kind = Kind::path}; }
ValueType memory() { return {.kind = Kind::memory}; }
ValueType map(std::vector<ValueType> members) { return {.kind = Kind::map, .parts = std::move(members)}; }
ValueType any_of(std::vector<ValueType> forms) { return {.kind = Kind::any_of, .parts = std::move(forms)}; }
ValueType tuple(ValueType item, int count) { return list(std::move(item), count, count); }

ValueType between(double least, double most) { return {.kind = Kind::number, .least = least, .most = most}; }

ValueType integer(Index least, Index most) {
  return {.kind = Kind::integer, .least = static_cast<double>(least), .most = static_cast<double>(most)};
}

ValueType odd_integer(Index least, Index most) {
  ValueType type = integer(least, most);
  type.odd = true;
  return type;
}

ValueType list(ValueType item, double fewest, double most) {
  return {.kind = Kind::list, .least = fewest, .most = most, .parts = {std::move(item)}};
}

ValueType member(std::string name, ValueType type) {
  type.name = std::move(name);
  return type;
}

ValueType required(std::string name, ValueType type) {
  type.required = true;
  return member(std::move(name), std::move(type));
}

}  // namespace types

}  // namespace tomonest::io
