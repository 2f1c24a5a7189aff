#include "io/scanner/draft.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/config/field.hpp"
#include "io/text/text_file.hpp"

namespace tomonest::io {
namespace {

constexpr std::string_view kGuess = "GUESS: ";

/// Text from a scanner's file must not be able to end its comment.
std::string one_line(const std::string& text) {
  std::string line = decode_text(" " + text).substr(1);
  std::replace_if(
      line.begin(), line.end(), [](char c) { return (c >= 0 && c < ' ') || c == '\x7F'; }, ' ');
  for (const std::string_view line_break : {"\u0085", "\u2028", "\u2029"}) {
    for (std::size_t at = line.find(line_break); at != std::string::npos; at = line.find(line_break))
      line.replace(at, line_break.size(), " ");
  }
  return line;
}

}  // namespace

Draft::Draft(const fs::path& config) : folder_(fs::weakly_canonical(fs::absolute(config).parent_path())) {}

void Draft::set(const std::string& key, std::string yaml, std::string comment) {
  const auto found =
      std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) { return entry.key == key; });
  (found != entries_.end() ? *found : entries_.emplace_back()) = {key, std::move(yaml), std::move(comment)};
}

void Draft::guess(const std::string& key, std::string yaml, const std::string& reason) {
  set(key, std::move(yaml), std::string(kGuess) + reason);
}

void Draft::unknown(const std::string& key, const std::string& what) { set(key, std::string(kFillIn), what); }

void Draft::number(const std::string& key, std::optional<double> value, const std::string& source,
                   const std::string& what) {
  if (!value) return unknown(key, what);
  set(key, format_number(parse_number(fmt::format("{:.12g}", *value)).value_or(*value)), source);
}

void Draft::leave_to_alignment() {
  set("geometry.axis_column", "auto", "auto finds it in the data; tomonest align --write fixes it");
  set("geometry.roll_deg", "auto");
}

void Draft::erase(const std::string& key) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.key == key; });
}

std::string Draft::path(const fs::path& folder, const std::string& name) const {
  const fs::path whole = fs::weakly_canonical(fs::absolute(folder));
  const fs::path relative = whole.lexically_relative(folder_);
  const bool near = !relative.empty() && !relative.string().starts_with("../..");
  return quote(relative == "." ? name : ((near ? relative : whole) / name).string());
}

std::optional<std::string> Draft::value(const std::string& key) const {
  const auto found =
      std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) { return entry.key == key; });
  return found != entries_.end() ? std::optional(found->yaml) : std::nullopt;
}

std::vector<std::string> Draft::guessed_keys() const {
  std::vector<std::string> keys;
  for (const Entry& entry : entries_) {
    if (entry.comment.starts_with(kGuess)) keys.push_back(entry.key);
  }
  return keys;
}

std::vector<std::string> Draft::unknown_keys() const {
  std::vector<std::string> keys;
  for (const Entry& entry : entries_) {
    if (entry.yaml == kFillIn) keys.push_back(entry.key);
  }
  return keys;
}

std::string Draft::text() const {
  std::string text = fmt::format("# Written by tomonest init from {}.\n", one_line(origin));
  if (!unknown_keys().empty())
    text += "# The files do not tell everything: replace each placeholder below by your scan's value.\n";
  for (const std::string& warning : warnings) text += fmt::format("# Note: {}\n", one_line(warning));
  text += "version: 1\n";
  for (const std::string section : {"projections", "geometry", "corrections", "volume", "reconstruction", "output"}) {
    std::string lines;
    for (const Entry& entry : entries_) {
      if (!entry.key.starts_with(section + ".")) continue;
      lines += fmt::format("  {}: {}{}\n", entry.key.substr(section.size() + 1), entry.yaml,
                           entry.comment.empty() ? "" : "  # " + one_line(entry.comment));
    }
    if (!lines.empty()) text += fmt::format("{}:\n{}", section, lines);
  }
  return text;
}

}  // namespace tomonest::io
