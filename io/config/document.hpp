#pragma once

#include <string>
#include <vector>

#include "io/file.hpp"
#include "reconstruction/error.hpp"

namespace tomonest::io {

/// An InputError whose message already names its place in a config.
class ConfigError : public InputError {
 public:
  using InputError::InputError;
};

/// A YAML value that remembers where it was written.
struct Node {
  enum class Kind { empty, scalar, list, map };

  Kind kind = Kind::empty;
  std::string text;
  /// A quoted scalar is always text.
  bool quoted = false;
  /// The key that this value has in its map.
  std::string key;
  /// Counted from 1. 0 for values that came from the command line.
  int line = 0;
  std::vector<Node> items;

  const Node* find(std::string_view name) const;
  /// On one line.
  std::string to_flow() const;
};

/// A YAML file, read strictly: no duplicate keys, no second document, and no unbounded aliases.
class Document {
 public:
  /// `path` is for messages, and for resolving relative paths.
  Document(std::string_view text, fs::path path);
  static Document load(const fs::path& path);

  const Node& root() const { return root_; }
  const fs::path& path() const { return path_; }
  fs::path folder() const { return fs::absolute(path_).parent_path(); }

  /// Sets "section.key" to a value written in YAML. An empty value or null removes the key.
  void set(std::string_view dotted_key, std::string_view yaml);
  /// The same, from "section.key=value".
  void apply(std::string_view assignment);
  const Node* find(std::string_view dotted_key) const;

  /// "file:line", or "--set".
  std::string place(const Node& node) const;
  /// The error with the place of its key before it. An absent key has the place of its section.
  ConfigError locate(const InputError& error) const;

  std::string to_yaml() const;

 private:
  Node root_;
  fs::path path_;
};

/// A YAML scalar that reads back as exactly this text.
std::string quote(std::string_view text);

}  // namespace tomonest::io
