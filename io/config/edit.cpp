#include "io/config/edit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/text/text_file.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace {

std::size_t indent_of(const std::string& line) { return line.find_first_not_of(' '); }

/// Assumes that the section is in block style; the caller checks the result.
std::string edit_lines(const std::string& text, const fs::path& path, const std::string& name, const Node& value) {
  const std::string section = name.substr(0, name.find('.'));
  const std::string key = name.substr(name.find('.') + 1);
  const Document document(text, path);
  const Node* parent = document.find(section);
  if (parent == nullptr && value.kind != Node::Kind::empty)
    return fmt::format("{}{}{}:\n  {}: {}\n", text, text.ends_with('\n') ? "" : "\n", section, key, value.to_flow());
  if (parent == nullptr || parent->items.empty()) return text;
  const std::vector<std::string_view> views = split(text, '\n');
  std::vector<std::string> lines(views.begin(), views.end());
  const Node* old = parent->find(key);
  auto at = lines.begin() + (old != nullptr ? old : &parent->items.back())->line - 1;
  const std::size_t indent = indent_of(*at);
  const auto continues = [&](const std::string& line) {
    const std::size_t own = indent_of(line);
    return own != std::string::npos && line[own] != '#' && (own > indent || (own == indent && line[own] == '-'));
  };
  const auto end = std::find_if_not(at + 1, lines.end(), continues);
  std::string line = fmt::format("{}{}: {}", std::string(indent, ' '), key, value.to_flow());
  if (old != nullptr && at->find(" #") != std::string::npos) line += " " + at->substr(at->find(" #"));
  lines.insert(old != nullptr ? lines.erase(at, end) : end, line);
  return fmt::format("{}", fmt::join(lines, "\n"));
}

}  // namespace

fs::path edit_config(const fs::path& path, const std::vector<std::pair<std::string, Node>>& values) {
  const File file = File::open(path);
  const std::string original = file.read_some(0, file.size());
  std::string text = decode_text(original);
  Document wanted(text, path);
  for (const auto& [key, value] : values) wanted.set(key, value);
  bool kept_layout = false;
  try {
    for (const auto& [key, value] : values) text = edit_lines(text, path, key, value);
    kept_layout = Document(text, path).root().to_yaml() == wanted.root().to_yaml();
  } catch (const InputError&) {
    kept_layout = false;
  }
  fs::path backup;
  if (!kept_layout) {
    backup = path.string() + ".bak";
    for (int i = 2; fs::exists(backup); ++i) backup = fmt::format("{}.bak{}", path.string(), i);
    save_file(backup, original);
    fs::permissions(backup, fs::status(path).permissions());
    text = wanted.root().to_yaml();
  }
  if (original.find("\r\n") != std::string::npos) text = fmt::format("{}", fmt::join(split(text, '\n'), "\r\n"));
  save_file(fs::canonical(path), text);
  return backup;
}

}  // namespace tomonest::io
