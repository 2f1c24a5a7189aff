#include "io/config/node.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "io/text/text_file.hpp"

namespace tomonest::io {
namespace {

bool is_control(char c) { return (c >= 0 && c < ' ') || c == '\x7F'; }

bool is_word(const std::string& text) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  return !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
         std::all_of(text.begin(), text.end(), fits);
}

/// YAML is Unicode, and the emitter replaces any other byte. A path may have such bytes.
bool survives_as_text(const std::string& text) {
  if (is_ascii(text)) return true;
  YAML::Emitter trial;
  trial << YAML::DoubleQuoted << text;
  return YAML::Load(trial.c_str()).Scalar() == text;
}

/// YAML's readers refuse Latin-1's controls too, or take them for line breaks.
bool needs_escapes(const std::string& text) {
  const auto is_high_control = [](unsigned char a, unsigned char b) { return a == 0xC2 && b < 0xA0; };
  return std::any_of(text.begin(), text.end(), is_control) ||
         std::adjacent_find(text.begin(), text.end(), is_high_control) != text.end();
}

void emit_scalar(YAML::Emitter& out, const Node& node) {
  const std::string& text = node.text;
  if (!survives_as_text(text)) {
    out << YAML::Binary(reinterpret_cast<const unsigned char*>(text.data()), text.size());
  } else if (needs_escapes(text)) {
    // The tag tells our reader that these backslashes are escapes, and not those of a Windows path.
    out << YAML::SecondaryTag("str") << YAML::DoubleQuoted << text;
  } else if (node.quoted || !(is_word(text) || parse_number(text))) {
    out << YAML::SingleQuoted << text;
  } else {
    out << text;
  }
}

void emit_flow(YAML::Emitter& out, const Node& node) {
  if (node.kind == Node::Kind::empty) {
    out << YAML::Null;
  } else if (node.kind == Node::Kind::scalar) {
    emit_scalar(out, node);
  } else if (node.kind == Node::Kind::list) {
    out << YAML::Flow << YAML::BeginSeq;
    for (const Node& item : node.items) emit_flow(out, item);
    out << YAML::EndSeq;
  } else {
    out << YAML::Flow << YAML::BeginMap;
    for (const Node& item : node.items) emit_flow(out << item.key, item);
    out << YAML::EndMap;
  }
}

/// Text from a scanner's file must not be able to end its comment, and the emitter knows only one kind of line break.
void emit_comment(YAML::Emitter& out, std::string text) {
  std::replace_if(text.begin(), text.end(), is_control, ' ');
  for (const std::string_view line_break : {"\u0085", "\u2028", "\u2029"}) {
    for (std::size_t at = text.find(line_break); at != std::string::npos; at = text.find(line_break)) {
      text.replace(at, line_break.size(), " ");
    }
  }
  out << YAML::Comment(as_utf8(text));
}

void emit_section(YAML::Emitter& out, const Node& section, const Node::Remarks& remarks) {
  if (section.kind != Node::Kind::map) return emit_flow(out, section);
  out << YAML::BeginMap;
  for (const Node& entry : section.items) {
    if (entry.kind == Node::Kind::empty) continue;
    emit_flow(out << entry.key, entry);
    const auto remark = remarks.find(section.key + "." + entry.key);
    if (remark != remarks.end() && !remark->second.empty()) emit_comment(out, remark->second);
  }
  out << YAML::EndMap;
}

}  // namespace

Node Node::number(double value) { return word(format_number(value)); }

Node Node::numbers(const std::vector<double>& values) {
  Node node = list({});
  for (const double value : values) node.items.push_back(number(value));
  return node;
}

Node Node::one_or_list(std::vector<Node> items) {
  return items.size() == 1 ? std::move(items[0]) : list(std::move(items));
}

Node Node::map(std::initializer_list<std::pair<std::string, Node>> entries) {
  Node node{.kind = Kind::map};
  for (const auto& [name, value] : entries) node.items.emplace_back(value).key = name;
  return node;
}

const Node* Node::find(std::string_view name) const {
  const auto found = std::find_if(items.begin(), items.end(), [&](const Node& item) { return item.key == name; });
  return kind == Kind::map && found != items.end() ? &*found : nullptr;
}

std::string Node::to_flow() const {
  YAML::Emitter out;
  emit_flow(out, *this);
  return out.c_str();
}

std::string Node::to_yaml(const std::vector<std::string>& comments, const Remarks& remarks) const {
  YAML::Emitter out;
  for (const std::string& line : comments) {
    emit_comment(out, line);
    out << YAML::Newline;
  }
  out << YAML::BeginMap;
  for (const Node& section : items) emit_section(out << section.key, section, remarks);
  out << YAML::EndMap << YAML::Newline;
  return out.c_str();
}

}  // namespace tomonest::io
