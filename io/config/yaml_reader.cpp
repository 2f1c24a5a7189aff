#include "io/config/yaml_reader.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <map>
#include <optional>
#include <sstream>

namespace tomonest::io {
namespace {

/// A config needs five levels.
constexpr std::size_t kMaxDepth = 16;
/// A list of files, of flats, of angles and of skipped views, each as long as a scan.
constexpr Index kMaxValues = 4 * kMaxViews;
/// Aliases may make the values twice as long as the text, and this much more.
constexpr Index kAliasAllowance = 10000;
constexpr const char* kTooDeep = "values are nested too deeply, or aliases repeat too much";

[[noreturn]] void fail(const YAML::Mark& mark, std::string message, bool syntax = false) {
  throw YamlError{.line = std::max(mark.line + 1, 1), .message = std::move(message), .syntax = syntax};
}

/// Reduces the parser's events to four.
class Listener : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { on_leaf(mark, {}, anchor); }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    Node node{
        .kind = Node::Kind::scalar, .quoted = tag != "?", .binary = tag == "tag:yaml.org,2002:binary", .text = text};
    if (node.binary) {
      const std::vector<unsigned char> bytes = YAML::DecodeBase64(text);
      node.text.assign(bytes.begin(), bytes.end());
    }
    on_leaf(mark, std::move(node), anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    on_open(mark, Node::Kind::list, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    on_open(mark, Node::Kind::map, anchor);
  }
  void OnSequenceEnd() override { on_close(); }
  void OnMapEnd() override { on_close(); }

 private:
  virtual void on_leaf(const YAML::Mark& mark, Node node, YAML::anchor_t anchor) = 0;
  virtual void on_open(const YAML::Mark& mark, Node::Kind kind, YAML::anchor_t anchor) = 0;
  virtual void on_close() = 0;
};

/// The first pass: it checks the limits, and keeps nothing but the length of each list and map.
class Counter : public Listener {
 public:
  /// In the order in which they open. A map counts its keys too.
  std::vector<Index> lengths;

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, the parser finds an endless run of empty documents.
    if (documents_++ > 0 && mark.pos == start_.pos) fail(mark, "a character here belongs to no value", true);
    start_ = mark;
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override { count(mark); }

 private:
  void on_leaf(const YAML::Mark& mark, Node node, YAML::anchor_t /*anchor*/) override {
    if (documents_ > 1 && node.kind != Node::Kind::empty) fail(start_, "a second YAML document starts here", true);
    count(mark);
  }
  void on_open(const YAML::Mark& mark, Node::Kind /*kind*/, YAML::anchor_t /*anchor*/) override {
    count(mark);
    if (open_.size() > kMaxDepth) fail(mark, kTooDeep);
    open_.push_back(lengths.size());
    lengths.push_back(0);
  }
  void on_close() override { open_.pop_back(); }

  void count(const YAML::Mark& mark) {
    if (++values_ > kMaxValues || (!open_.empty() && ++lengths[open_.back()] > kMaxViews))
      fail(mark, fmt::format("it is past the limit of {} values in a list, and {} in all", kMaxViews, kMaxValues));
  }

  std::vector<std::size_t> open_;
  YAML::Mark start_;
  Index documents_ = 0;
  Index values_ = 0;
};

class Builder : public Listener {
 public:
  Builder(const std::vector<Index>& lengths, Index budget) : length_(lengths.begin()), budget_(budget) {}

  Node root;

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) fail(mark, kTooDeep);  // it would hold itself
    add(mark, copy_of(mark, found->second), YAML::NullAnchor);
  }

 private:
  struct Open {
    Node node;
    YAML::Mark mark;
    YAML::anchor_t anchor;
    /// For a map: the key whose value comes next, and the lines of all keys so far.
    std::optional<Node> key;
    std::map<std::string, int> lines;
  };

  void on_leaf(const YAML::Mark& mark, Node node, YAML::anchor_t anchor) override {
    add(mark, std::move(node), anchor);
  }
  void on_open(const YAML::Mark& mark, Node::Kind kind, YAML::anchor_t anchor) override {
    open_.push_back({.node = {.kind = kind}, .mark = mark, .anchor = anchor});
    open_.back().node.items.reserve(*length_++ / (kind == Node::Kind::map ? 2 : 1));
  }
  void on_close() override {
    Open closed = std::move(open_.back());
    open_.pop_back();
    add(closed.mark, std::move(closed.node), closed.anchor);
  }

  void charge(const YAML::Mark& mark, const Node& node, std::size_t depth) {
    budget_ -= 1 + std::ssize(node.text) + std::ssize(node.key);
    if (budget_ < 0 || depth > kMaxDepth) fail(mark, kTooDeep);
    for (const Node& item : node.items) charge(mark, item, depth + 1);
  }
  Node copy_of(const YAML::Mark& mark, const Node& node) {
    charge(mark, node, open_.size());
    return node;
  }

  void add(const YAML::Mark& mark, Node node, YAML::anchor_t anchor) {
    node.line = std::max(mark.line + 1, 1);
    if (anchor != YAML::NullAnchor) anchors_[anchor] = copy_of(mark, node);
    if (open_.empty()) {
      root = std::move(node);
      return;
    }
    Open& parent = open_.back();
    if (parent.node.kind == Node::Kind::map && !parent.key) {
      if (node.kind != Node::Kind::scalar) fail(mark, "a key must be a plain word");
      const auto [earlier, is_new] = parent.lines.emplace(node.text, node.line);
      if (!is_new) fail(mark, fmt::format("duplicate key '{}'; it is on line {} already", node.text, earlier->second));
      parent.key = std::move(node);
      return;
    }
    if (parent.key) {
      node.key = parent.key->text;
      node.line = parent.key->line;
      parent.key.reset();
    }
    parent.node.items.push_back(std::move(node));
  }

  std::vector<Index>::const_iterator length_;
  /// What copies for anchors and aliases may still take, in bytes of text.
  Index budget_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
};

}  // namespace

Node read_yaml(std::string text) {
  // A bracket that starts a line might start a key, so the parser would hold all of the line's tokens at once.
  if (text.starts_with('{') || text.starts_with('[')) text.insert(0, "--- ");
  const Index budget = std::min(2 * std::ssize(text), kMaxValues) + kAliasAllowance;
  std::istringstream stream(std::move(text));
  try {
    Counter counter;
    for (YAML::Parser parser(stream); parser.HandleNextDocument(counter);) continue;
    stream.clear();
    stream.seekg(0);
    Builder builder(counter.lengths, budget);
    YAML::Parser(stream).HandleNextDocument(builder);
    return std::move(builder.root);
  } catch (const YAML::Exception& error) {
    fail(error.mark, error.msg, true);
  }
}

}  // namespace tomonest::io
