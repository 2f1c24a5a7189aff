#include "io/text/ini.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/text/text_file.hpp"
#include "reconstruction/core/error.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest::io {

Ini::Ini(std::string_view text, std::string name) : name_(std::move(name)) {
  std::string section;
  int number = 0;
  for (const std::string_view padded : split(text, '\n')) {
    const std::string_view line = trim(padded);
    ++number;
    if (line.empty() || line[0] == ';' || line[0] == '#') continue;
    const std::size_t equals = line.find('=');
    if (line[0] == '[' && line.back() == ']') {
      section = lower_case(trim(line.substr(1, line.size() - 2)));
    } else if (equals != std::string_view::npos && equals > 0 && line[0] != '[') {
      std::string value(trim(line.substr(equals + 1)));
      if (value.size() >= 2 && value.front() == '"' && value.back() == '"')
        value = trim(value.substr(1, value.size() - 2));
      const auto [entry, fresh] =
          entries_.try_emplace({section, lower_case(trim(line.substr(0, equals)))}, Entry{value, number});
      if (!fresh && entry->second.value != value) entry->second.conflict = number;
    } else {
      throw InputError(
          fmt::format("{}:{}: expected [section] or key=value, not '{}'", name_, number, line.substr(0, 60)));
    }
  }
}

const Ini::Entry* Ini::find(std::string_view section, std::string_view key) const {
  const auto found = entries_.find({lower_case(section), lower_case(key)});
  return found == entries_.end() ? nullptr : &found->second;
}

bool Ini::has_section(std::string_view section) const {
  const auto first = entries_.lower_bound({lower_case(section), ""});
  return first != entries_.end() && first->first.first == lower_case(section);
}

std::string Ini::section_with(std::string_view key) const {
  const auto found = std::find_if(entries_.begin(), entries_.end(), [wanted = lower_case(key)](const auto& entry) {
    return entry.first.second == wanted;
  });
  return found != entries_.end() ? found->first.first : "";
}

std::string Ini::text(std::string_view section, std::string_view key) const {
  const Entry* entry = find(section, key);
  if (entry != nullptr && entry->conflict > 0)
    fail(section, key, fmt::format("line {} gives it another value", entry->conflict));
  return entry != nullptr ? entry->value : "";
}

std::optional<double> Ini::number(std::string_view section, std::string_view key) const {
  std::string written = text(section, key);
  if (written.empty()) return std::nullopt;
  std::replace(written.begin(), written.end(), ',', '.');
  const std::optional<double> value = parse_number(written);
  if (!value || std::abs(*value) > 1e12)
    fail(section, key, fmt::format("'{}' is not a number", text(section, key).substr(0, 60)));
  return value;
}

std::optional<double> Ini::positive(std::string_view section, std::string_view key) const {
  const std::optional<double> value = number(section, key);
  if (value && *value < 1e-12) fail(section, key, "it must be positive");
  return value;
}

std::optional<Index> Ini::count(std::string_view section, std::string_view key) const {
  const std::optional<double> value = positive(section, key);
  if (value && (*value != std::floor(*value) || *value > kMaxViews))
    fail(section, key, fmt::format("it must be a whole number up to {}", kMaxViews));
  return value ? std::optional(static_cast<Index>(*value)) : std::nullopt;
}

void Ini::fail(std::string_view section, std::string_view key, const std::string& message) const {
  const Entry* entry = find(section, key);
  throw InputError(fmt::format("{}:{}: {}: {}", name_, entry != nullptr ? entry->line : 1, key, message));
}

}  // namespace tomonest::io
