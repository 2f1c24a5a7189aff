#include <algorithm>

#include "io/config/yaml_reader.hpp"
#include "io/text/text_file.hpp"

namespace tomonest::io {
namespace {

bool is_hex_escape(std::string_view rest) {
  for (const auto& [letter, digits] : {std::pair<char, std::size_t>{'x', 2}, {'u', 4}, {'U', 8}}) {
    if (!rest.starts_with(letter) || rest.size() <= digits) continue;
    return rest.substr(1, digits).find_first_not_of("0123456789abcdefABCDEF") == kNowhere;
  }
  return false;
}

bool is_windows_path(std::string_view inside) {
  for (std::size_t i = inside.find('\\'); i != kNowhere && i + 1 < inside.size(); i = inside.find('\\', i + 2)) {
    if (inside[i + 1] != '\\' && inside[i + 1] != ' ' && !is_hex_escape(inside.substr(i + 1))) return true;
  }
  return false;
}

/// Where the string that opens at `open` closes, with its escapes taken as escapes.
std::size_t escaped_end(std::string_view line, std::size_t open) {
  std::size_t at = line.find_first_of("\\\"", open + 1);
  while (at != kNowhere && line[at] == '\\') at = line.find_first_of("\\\"", at + 2);
  return at;
}

void protect_line(std::string_view line, std::string& out) {
  bool single_quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    out += line[at];
    if (line[at] == '\'') single_quoted = !single_quoted;
    if (line[at] != '"' || single_quoted) continue;

    const std::string_view lead = line.substr(0, at);
    const std::string_view before = lead.substr(0, lead.find_last_not_of(" \t") + 1);
    const bool tagged = before.ends_with("!!str");
    const bool starts_value = before.empty() || std::string_view(":-[,{").find(before.back()) != kNowhere;
    if (!tagged && !starts_value) continue;
    const std::size_t close = tagged ? escaped_end(line, at) : line.find('"', at + 1);
    if (close == kNowhere) continue;

    const std::string_view inside = line.substr(at + 1, close - at - 1);
    const bool doubled = !tagged && is_windows_path(inside);
    for (const char c : inside) out.append(doubled && c == '\\' ? 2 : 1, c);
    out += '"';
    at = close;
  }
}

}  // namespace

std::string protect_windows_paths(std::string_view yaml) {
  std::string out;
  for (std::size_t start = 0, end = 0; start <= yaml.size(); start = end + 1) {
    end = std::min(yaml.find('\n', start), yaml.size());
    protect_line(yaml.substr(start, end - start), out);
    out += '\n';
  }
  return out;
}

}  // namespace tomonest::io
