#include "app/sweep.hpp"

#include <fmt/format.h>

#include <cmath>

#include "io/config/keys.hpp"
#include "io/text/text_file.hpp"

namespace tomonest::app {
namespace {

constexpr double kMostValues = 100;

/// None if the text is wrong.
std::vector<io::Node> even_values(std::string_view text) {
  std::vector<double> bounds;
  for (const std::string_view word : io::split(text, ':')) bounds.push_back(io::parse_number(word).value_or(NAN));
  const double steps = bounds.size() == 3 ? (bounds[1] - bounds[0]) / bounds[2] + 1e-9 : NAN;
  std::vector<io::Node> values;
  for (int i = 0; i <= steps && steps < kMostValues; ++i)
    values.push_back(io::Node::number(std::round((bounds[0] + i * bounds[2]) * 1e9) / 1e9));
  return values;
}

/// A name that no section has is left to the geometry, whose message lists its keys.
std::string with_section(const std::string& name) {
  const std::string first = name.substr(0, name.find('.'));
  const std::vector<std::string> sections = io::config_sections();
  if (first != name && std::ranges::count(sections, first) > 0) return name;
  for (const io::Key& key : io::config_keys()) {
    if (key.short_name() == first) return key.section() + "." + name;
  }
  return first != name ? name : "geometry." + name;
}

io::Node list_in(const io::Document& document, const std::string& name) {
  if (const io::Node* given = document.find(name)) return *given;
  for (const io::Key& key : io::config_keys()) {
    if (key.name == name) return io::parse_value(key.fallback);
  }
  return {};
}

std::string suffix_of(std::optional<Index> element) { return element ? fmt::format("[{}]", *element) : ""; }

}  // namespace

Sweep Sweep::parse(const std::string& text) {
  const std::size_t equals = std::min(text.find('='), text.size());
  const std::string name(io::trim(std::string_view(text).substr(0, equals)));
  const std::string given = text.substr(std::min(equals + 1, text.size()));
  const std::size_t bracket = name.ends_with(']') ? name.find('[') : std::string::npos;
  Sweep sweep{.key = with_section(name.substr(0, bracket))};
  if (bracket != std::string::npos) {
    const double element = io::parse_number(name.substr(bracket + 1, name.size() - bracket - 2)).value_or(NAN);
    if (!(element >= -1 && element <= kMaxViews && element == std::floor(element)))
      throw InputError(fmt::format("--sweep: in {}, the element counts from 0, and -1 is the last", name));
    sweep.element = static_cast<Index>(element);
  }
  const bool even = given.find(':') != std::string::npos && given.find_first_of(",{") == std::string::npos;
  sweep.values = even ? even_values(given) : io::parse_value("[" + given + "]").items;
  if (sweep.values.empty() || static_cast<double>(sweep.values.size()) > kMostValues) {
    throw InputError(
        fmt::format("--sweep takes KEY=FROM:TO:STEP or KEY=A,B,C with 1 to {} values, as in "
                    "geometry.axis_column=500:520:2 or filter=ramp,hann, not '{}'",
                    kMostValues, text));
  }
  return sweep;
}

void Sweep::assign(const io::Node& value, io::Document& document) const {
  if (!element) return document.set(key, value);
  io::Node list = list_in(document, key);
  const Index count = std::ssize(list.items);
  if (list.kind != io::Node::Kind::list || count == 0 || *element > count) {
    throw InputError(
        fmt::format("--sweep: {} has no element {}; it must be a list, and can grow by one", key, *element));
  }
  if (*element == count) list.items.emplace_back();
  list.items[*element < 0 ? count - 1 : *element] = value;
  document.set(key, std::move(list));
}

std::string Sweep::label(const io::Node& value) const {
  return fmt::format("{}{} = {}", key.substr(key.find('.') + 1), suffix_of(element), value.to_flow());
}

Json Sweep::describe() const {
  Json listed = Json::array();
  for (const io::Node& value : values) {
    const std::optional<double> number = io::parse_number(value.text);
    listed.push_back(number ? Json(*number) : Json(value.to_flow()));
  }
  return {{"key", key + suffix_of(element)}, {"values", listed}};
}

}  // namespace tomonest::app
