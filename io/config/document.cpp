#include "io/config/document.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/config/single_yaml.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/error.hpp"

namespace tomonest::io {
namespace {

constexpr Index kMaxConfigBytes = 64 * kMiB;

bool is_hex_escape(std::string_view rest) {
  const std::size_t digits = rest.starts_with('x') ? 2 : rest.starts_with('u') ? 4 : rest.starts_with('U') ? 8 : 0;
  return digits > 0 && rest.size() > digits &&
         rest.substr(1, digits).find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

/// In double quotes, "scan\flats\a.tif" would turn into control characters. No key wants those, so a string with any
/// escape other than \\, \", "\ " and hexadecimal ones is a Windows path, and all of its backslashes are meant.
std::string protect_windows_paths(std::string_view text) {
  std::string out;
  for (const std::string_view line : split(text, '\n')) {
    std::size_t done = 0;
    for (std::size_t open = line.find('"'); open != std::string_view::npos; open = line.find('"', open + 1)) {
      const std::size_t before = open == 0 ? std::string_view::npos : line.find_last_not_of(" \t", open - 1);
      const bool starts_value =
          before == std::string_view::npos || std::string_view(":-[,{").find(line[before]) != std::string_view::npos;
      const std::size_t close = line.find('"', open + 1);
      if (!starts_value || close == std::string_view::npos ||
          std::count(line.begin(), line.begin() + open, '\'') % 2 == 1)
        continue;
      const std::string_view inside = line.substr(open + 1, close - open - 1);
      bool is_path = false;
      for (std::size_t i = inside.find('\\'); i < inside.size() - 1 && i != std::string_view::npos;
           i = inside.find('\\', i + 2)) {
        is_path = is_path || (inside[i + 1] != '\\' && inside[i + 1] != ' ' && !is_hex_escape(inside.substr(i + 1)));
      }
      if (is_path) {
        out.append(line.substr(done, open - done)).append(quote(inside));
        done = close + 1;
      }
      open = close;
    }
    out.append(line.substr(done)).push_back('\n');
  }
  return out;
}

class Converter {
 public:
  /// With no `name`, the text came from the command line.
  explicit Converter(std::string name) : name_(std::move(name)) {}

  Node parse(std::string_view text) {
    budget_ = 2 * std::ssize(text) + 10000;
    try {
      return convert(load_single_yaml(protect_windows_paths(text)), 0);
    } catch (const YAML::Exception& error) {
      const std::vector<std::string_view> lines = split(text, '\n');
      const std::string_view line = lines[std::min<std::size_t>(std::max(error.mark.line, 0), lines.size() - 1)];
      const char* hint = line.find('\t') != std::string_view::npos ? " (indent with spaces, not tabs)"
                         : text.find("\u00A0") != std::string_view::npos
                             ? " (the file has a no-break space, which looks like a space)"
                         : line.find('*') != std::string_view::npos ? " (a pattern that starts with * needs quotes)"
                                                                    : "";
      fail(error.mark.line + 1, fmt::format("this is not valid YAML: {}{}", error.msg, hint));
    }
  }

 private:
  Node convert(const YAML::Node& from, int depth) {
    Node node;
    node.line = name_.empty() ? 0 : std::max(from.Mark().line + 1, 1);
    if (depth > 16 || (budget_ -= 1 + (from.IsScalar() ? std::ssize(from.Scalar()) : 0)) < 0) {
      fail(node.line, "values are nested too deeply, or aliases repeat too much");
    }
    if (from.IsScalar()) {
      node.kind = Node::Kind::scalar;
      node.text = from.Scalar();
      node.quoted = from.Tag() != "?";
    } else if (from.IsSequence()) {
      node.kind = Node::Kind::list;
      for (const YAML::Node& item : from) node.items.push_back(convert(item, depth + 1));
    } else if (from.IsMap()) {
      node.kind = Node::Kind::map;
      std::set<std::string> seen;
      for (const auto& entry : from) {
        const int line = entry.first.Mark().line + 1;
        if (!entry.first.IsScalar()) fail(line, "a key must be a plain word");
        const std::string& key = entry.first.Scalar();
        if (!seen.insert(key).second)
          fail(line, fmt::format("duplicate key '{}'; it is on line {} already", key, node.find(key)->line));
        Node& item = node.items.emplace_back(convert(entry.second, depth + 1));
        item.key = key;
        item.line = name_.empty() ? 0 : line;
      }
    }
    return node;
  }

  [[noreturn]] void fail(int line, const std::string& message) const {
    throw InputError(name_.empty() ? "--set: " + message : fmt::format("{}:{}: {}", name_, std::max(line, 1), message));
  }

  std::string name_;
  Index budget_ = 0;
};

}  // namespace

std::string quote(std::string_view text) {
  const auto is_control = [](char c) { return (c >= 0 && c < ' ') || c == '\x7F'; };
  const bool plain = std::none_of(text.begin(), text.end(), is_control);
  std::string out(1, plain ? '\'' : '"');
  for (const char c : text) {
    if (!plain && (is_control(c) || c == '"' || c == '\\')) {
      out += fmt::format("\\x{:02X}", int{c});
    } else {
      out.append(plain && c == '\'' ? 2 : 1, c);
    }
  }
  return out + out[0];
}

const Node* Node::find(std::string_view name) const {
  const auto found = std::find_if(items.begin(), items.end(), [&](const Node& item) { return item.key == name; });
  return kind == Kind::map && found != items.end() ? &*found : nullptr;
}

std::string Node::to_flow() const {
  if (kind == Kind::empty) return "null";
  if (kind == Kind::scalar) {
    const bool word = !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
                      std::all_of(text.begin(), text.end(),
                                  [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; });
    return !quoted && (word || parse_number(text)) ? text : quote(text);
  }
  std::vector<std::string> parts;
  for (const Node& item : items) parts.push_back((kind == Kind::map ? item.key + ": " : "") + item.to_flow());
  return kind == Kind::map ? fmt::format("{{{}}}", fmt::join(parts, ", "))
                           : fmt::format("[{}]", fmt::join(parts, ", "));
}

Document::Document(std::string_view text, fs::path path)
    : root_(Converter(path.string()).parse(text)), path_(std::move(path)) {
  if (root_.kind != Node::Kind::map) {
    throw InputError(path_.string() +
                     (root_.kind == Node::Kind::empty ? " is empty" : ":1: it must consist of 'key: value' lines"));
  }
}

Document Document::load(const fs::path& path) { return {read_text(path, kMaxConfigBytes), path}; }

void Document::set(std::string_view dotted_key, std::string_view yaml) {
  Node value = Converter("").parse(trim(yaml).starts_with('*') ? quote(trim(yaml)) : yaml);
  Node* parent = nullptr;
  Node* node = &root_;
  for (const std::string_view key : split(dotted_key, '.')) {
    if (node->kind != Node::Kind::map) {
      node->kind = Node::Kind::map;
      node->items.clear();
    }
    parent = node;
    const auto found =
        std::find_if(node->items.begin(), node->items.end(), [&](const Node& item) { return item.key == key; });
    node = found != node->items.end() ? &*found : &node->items.emplace_back();
    node->key = key;
  }
  if (parent == nullptr) return;
  value.key = node->key;
  *node = std::move(value);
}

void Document::apply(std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos)
    throw InputError(fmt::format("--set takes section.key=value, not '{}'", assignment));
  set(trim(assignment.substr(0, equals)), assignment.substr(equals + 1));
}

const Node* Document::find(std::string_view dotted_key) const {
  const Node* node = &root_;
  for (const std::string_view key : split(dotted_key, '.')) node = node != nullptr ? node->find(key) : nullptr;
  return node != nullptr && node->kind != Node::Kind::empty ? node : nullptr;
}

std::string Document::place(const Node& node) const {
  return node.line > 0 ? fmt::format("{}:{}", path_.string(), node.line) : "--set";
}

ConfigError Document::locate(const InputError& error) const {
  const Node* nearest = &root_;
  for (const std::string_view key : split(error.key(), '.')) {
    const Node* inner = nearest->find(key);
    if (inner == nullptr) break;
    nearest = inner;
  }
  return {error.key(), fmt::format("{}: {}", place(*nearest), error.what())};
}

std::string Document::to_yaml() const {
  std::string text;
  for (const Node& section : root_.items) {
    if (section.kind != Node::Kind::map) {
      text += fmt::format("{}: {}\n", section.key, section.to_flow());
      continue;
    }
    text += section.key + ":\n";
    for (const Node& entry : section.items) {
      if (entry.kind != Node::Kind::empty) text += fmt::format("  {}: {}\n", entry.key, entry.to_flow());
    }
  }
  return text;
}

}  // namespace tomonest::io
