#include "io/config/document.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/config/single_yaml.hpp"
#include "io/config/windows_paths.hpp"
#include "io/text/text_file.hpp"
#include "reconstruction/error.hpp"

namespace tomonest::io {
namespace {

constexpr Index kMaxConfigBytes = 64 * kMiB;
/// A config needs five levels. Without a limit, an alias that holds itself would never end.
constexpr int kMaxDepth = 16;
/// Aliases may make the values twice as long as the text, and this much more.
constexpr Index kAliasAllowance = 10000;

const char* hint_for(std::string_view bad_line, std::string_view text) {
  if (bad_line.find('\t') != std::string_view::npos) return " (indent with spaces, not tabs)";
  if (text.find("\u00A0") != std::string_view::npos)
    return " (the file has a no-break space, which looks like a space)";
  if (bad_line.find('*') != std::string_view::npos) return " (a pattern that starts with * needs quotes)";
  return "";
}

class Converter {
 public:
  /// With no `name`, the text came from the command line.
  explicit Converter(std::string name) : name_(std::move(name)) {}

  Node parse(std::string_view text) {
    budget_ = 2 * std::ssize(text) + kAliasAllowance;
    try {
      return convert(load_single_yaml(protect_windows_paths(text)), 0);
    } catch (const YAML::Exception& error) {
      const std::vector<std::string_view> lines = split(text, '\n');
      const std::string_view line = lines[std::min<std::size_t>(std::max(error.mark.line, 0), lines.size() - 1)];
      fail(error.mark.line + 1, fmt::format("this is not valid YAML: {}{}", error.msg, hint_for(line, text)));
    }
  }

 private:
  Node convert(const YAML::Node& from, int depth) {
    Node node;
    node.line = name_.empty() ? 0 : std::max(from.Mark().line + 1, 1);
    budget_ -= 1 + std::ssize(from.Scalar());
    if (depth > kMaxDepth || budget_ < 0) {
      fail(node.line, "values are nested too deeply, or aliases repeat too much");
    }
    if (from.IsScalar()) {
      node.kind = Node::Kind::scalar;
      node.text = from.Scalar();
      node.quoted = from.Tag() != "?";
      node.binary = from.Tag() == "tag:yaml.org,2002:binary";
      if (node.binary) {
        const auto bytes = from.as<YAML::Binary>();
        node.text.assign(bytes.data(), bytes.data() + bytes.size());
      }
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

Node parse_value(std::string_view yaml) {
  // To YAML, a pattern that starts with * would be an alias.
  return trim(yaml).starts_with('*') ? Node::string(std::string(trim(yaml))) : Converter("").parse(yaml);
}

Document::Document(std::string_view text, fs::path path)
    : root_(Converter(path.string()).parse(text)), path_(std::move(path)) {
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
  return {error.key(), fmt::format("{}: {}", place(*nearest), error.what())};
}

}  // namespace tomonest::io
