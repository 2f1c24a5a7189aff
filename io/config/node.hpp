#pragma once

#include <array>
#include <initializer_list>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "reconstruction/core/index.hpp"
#include "reconstruction/geometry/vec3.hpp"

namespace tomonest::io {

/// A YAML value that remembers where it was written.
struct Node {
  enum class Kind : char { empty, scalar, list, map };
  /// By "section.key".
  using Remarks = std::map<std::string, std::string>;

  Kind kind = Kind::empty;
  /// A quoted scalar is always text.
  bool quoted = false;
  /// Its bytes came as !!binary, so they are in no encoding.
  bool binary = false;
  /// Counted from 1. 0 for values that did not come from a file.
  int line = 0;
  std::string text;
  /// The key that this value has in its map.
  std::string key;
  std::vector<Node> items;

  static Node word(std::string text) { return {.kind = Kind::scalar, .text = std::move(text)}; }
  /// It reads back as exactly these bytes, whatever they are.
  static Node string(std::string text) { return {.kind = Kind::scalar, .quoted = true, .text = std::move(text)}; }
  static Node number(double value);
  static Node numbers(const std::vector<double>& values);
  static Node list(std::vector<Node> items) { return {.kind = Kind::list, .items = std::move(items)}; }
  /// A single item stands without brackets.
  static Node one_or_list(std::vector<Node> items);
  static Node map(std::initializer_list<std::pair<std::string, Node>> entries);

  const Node* find(std::string_view name) const;
  /// As YAML on one line.
  std::string to_flow() const;
  /// A map of sections as a YAML file, with a line for each entry, below a line for each of `comments`. An entry's
  /// remark stands after it.
  std::string to_yaml(const std::vector<std::string>& comments = {}, const Remarks& remarks = {}) const;
};

inline Node node_of(Vec3 v) { return Node::numbers({v.x, v.y, v.z}); }
inline Node node_of(const std::array<Index, 3>& size) { return Node::numbers({size.begin(), size.end()}); }

}  // namespace tomonest::io
