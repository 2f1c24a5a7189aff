#include "io/config/document.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/config/yaml_reader.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace {

constexpr Index kMaxConfigBytes = 64 * kMiB;

const char* hint_for(std::string_view bad_line, std::string_view text) {
  if (bad_line.find('\t') != std::string_view::npos) return " (indent with spaces, not tabs)";
  if (text.find("\u00A0") != std::string_view::npos)
    return " (the file has a no-break space, which looks like a space)";
  if (bad_line.find('*') != std::string_view::npos) return " (a pattern that starts with * needs quotes)";
  return "";
}

void forget_lines(Node& node) {
  node.line = 0;
  for (Node& item : node.items) forget_lines(item);
}

/// With no `name`, the text came from the command line.
Node parse(std::string_view text, const std::string& name) {
  try {
    Node root = read_yaml(protect_windows_paths(text));
    if (name.empty()) forget_lines(root);
    return root;
  } catch (const YamlError& error) {
    std::string_view line = text;
    for (int i = 1; i < error.line; ++i) line.remove_prefix(line.find('\n') + 1);
    const std::string place = name.empty() ? "--set" : fmt::format("{}:{}", name, error.line);
    if (!error.syntax) throw InputError(fmt::format("{}: {}", place, error.message));
    throw InputError(fmt::format("{}: this is not valid YAML: {}{}", place, error.message,
                                 hint_for(line.substr(0, line.find('\n')), text)));
  }
}

}  // namespace

Node parse_value(std::string_view yaml) {
  // To YAML, a pattern that starts with * would be an alias.
  return trim(yaml).starts_with('*') ? Node::string(std::string(trim(yaml))) : parse(yaml, "");
}

Document::Document(std::string_view text, fs::path path) : root_(parse(text, path.string())), path_(std::move(path)) {
  if (root_.kind != Node::Kind::map) {
    throw InputError(path_.string() +
                     (root_.kind == Node::Kind::empty ? " is empty" : ":1: it must consist of 'key: value' lines"));
  }
}

Document Document::load(const fs::path& path) { return {read_text(path, kMaxConfigBytes), path}; }

void Document::set(std::string_view dotted_key, Node value) {
  Node* node = &root_;
  for (const std::string_view key : split(dotted_key, '.')) {
    if (node->kind != Node::Kind::map) {
      node->kind = Node::Kind::map;
      node->items.clear();
    }
    const auto found =
        std::find_if(node->items.begin(), node->items.end(), [&](const Node& item) { return item.key == key; });
    node = found != node->items.end() ? &*found : &node->items.emplace_back();
    node->key = key;
  }
  value.key = node->key;
  *node = std::move(value);
}

void Document::apply(std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos)
    throw InputError(fmt::format("--set takes section.key=value, not '{}'", assignment));
  set(trim(assignment.substr(0, equals)), parse_value(assignment.substr(equals + 1)));
}

const Node* Document::find(std::string_view dotted_key) const {
  const Node* node = &root_;
  for (const std::string_view key : split(dotted_key, '.')) node = node != nullptr ? node->find(key) : nullptr;
  return node != nullptr && node->kind != Node::Kind::empty ? node : nullptr;
}

std::string Document::place(const Node& node) const {
  if (path_.empty()) return "";
  return node.line > 0 ? fmt::format("{}:{}", path_.string(), node.line) : "--set";
}

ConfigError Document::locate(const InputError& error) const {
  const Node* nearest = &root_;
  for (const std::string_view key : split(error.key(), '.')) {
    const Node* inner = nearest->find(key);
    if (inner == nullptr) break;
    nearest = inner;
  }
  return {error.key(), path_.empty() ? error.what() : fmt::format("{}: {}", place(*nearest), error.what())};
}

}  // namespace tomonest::io
