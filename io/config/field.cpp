#include "io/config/field.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/text/patterns.hpp"
#include "io/text/text_file.hpp"

namespace tomonest::io {

bool Field::is(std::string_view word) const {
  return *this && node_->kind == Node::Kind::scalar && lower_case(node_->text) == word;
}

const Field& Field::keys(const std::vector<std::string>& known) const {
  if (!*this) return *this;
  if (!is_map()) {
    text();
    fail(fmt::format("expected 'key: value' entries, with the keys [{}]", fmt::join(known, ", ")));
  }
  for (const Node& item : node_->items) {
    if (std::find(known.begin(), known.end(), item.key) != known.end()) continue;
    child(&item, name_.empty() ? item.key : name_ + "." + item.key)
        .fail(fmt::format("unknown key; the keys here are [{}]{}", fmt::join(known, ", "),
                          did_you_mean(item.key, known)));
  }
  return *this;
}

Field Field::child(const Node* node, std::string name) const {
  Field field = *this;
  field.node_ = node;
  if (node != nullptr) field.anchor_ = node;
  field.name_ = std::move(name);
  return field;
}

Field Field::operator[](const std::string& key) const {
  if (const std::size_t dot = key.find('.'); dot != std::string::npos)
    return (*this)[key.substr(0, dot)][key.substr(dot + 1)];
  return child(node_ != nullptr ? node_->find(key) : nullptr, name_.empty() ? key : name_ + "." + key);
}

std::vector<Field> Field::items() const {
  if (!is_list()) return *this ? std::vector{*this} : std::vector<Field>{};
  std::vector<Field> all;
  for (const Node& item : node_->items) all.push_back(child(&item, name_));
  return all;
}

std::vector<Field> Field::items(std::size_t count) const {
  if (!is_list() && !is_map()) text();
  if (!is_list() || node_->items.size() != count)
    fail(fmt::format("expected a list of {} values in [brackets]", count));
  return items();
}

std::string Field::text() const {
  if (!*this) fail("this key needs a value");
  if (node_->kind != Node::Kind::scalar) fail("expected a single value, not " + node_->to_flow().substr(0, 60));
  if (node_->text == kFillIn)
    fail(fmt::format("replace {} by the scan's value; the comment beside it says what that is", kFillIn));
  return node_->text;
}

double Field::number() const {
  const std::string written = text();
  const std::optional<double> value = parse_number(written);
  if (!value) {
    const bool comma = written.find(',') != std::string::npos;
    fail(fmt::format("'{}' is not a finite number{}", written.substr(0, 60),
                     comma ? "; write decimals with a point" : ""));
  }
  return *value;
}

double Field::positive() const {
  const double value = number();
  if (value <= 0) fail(fmt::format("it must be positive, not {}", value));
  return value;
}

Index Field::integer(Index least, Index most) const {
  const double value = number();
  if (value != std::floor(value)) fail(fmt::format("{} is not a whole number", text()));
  if (value < static_cast<double>(least) || value > static_cast<double>(most)) {
    fail(fmt::format("{} is outside the limits of {} to {}", text(), least, most));
  }
  return static_cast<Index>(value);
}

std::size_t Field::one_of(const std::vector<std::string>& choices) const {
  const std::string word = text();
  try {
    return choose(where(), word, choices);
  } catch (const InputError& error) {
    throw ConfigError(name_, error.what());
  }
}

Index Field::bytes() const {
  return blame([&] { return parse_bytes(text()); });
}

bool Field::boolean() const { return one_of({"false", "true", "no", "yes", "off", "on"}) % 2 == 1; }

std::vector<double> Field::numbers() const {
  std::vector<double> values;
  for (const Field& item : items()) values.push_back(item.number());
  return values;
}

Vec3 Field::vector() const {
  const std::vector<Field> three = items(3);
  return {three[0].number(), three[1].number(), three[2].number()};
}

Vec3 Field::lengths() const {
  const std::vector<Field> three = is_list() ? items(3) : std::vector(3, *this);
  return {three[0].positive(), three[1].positive(), three[2].positive()};
}

fs::path Field::path() const {
  const std::string written = text();
  if (written.empty() || written.find('\0') != std::string::npos) fail("this is not a path");
  const bool from_text_file = node_->line > 0 && !node_->binary;
  return blame([&] {
    const fs::path path = resolve_path(written, document_->folder());
    return from_text_file && as_utf8(written) != written ? spelt_as_on_disk(path) : path;
  });
}

std::string Field::where() const {
  const std::string place = document_->place(*anchor_);
  return place + (place.empty() || name_.empty() ? "" : ": ") + name_;
}

void Field::fail(const std::string& message) const { throw ConfigError(name_, where() + ": " + message); }

}  // namespace tomonest::io
