#pragma once

#include <string>

#include "io/config/node.hpp"
#include "io/file.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {

/// An InputError whose message already names its place in a config.
class ConfigError : public InputError {
 public:
  using InputError::InputError;
};

/// A YAML file, read strictly: no duplicate keys, no second document, and no unbounded aliases.
class Document {
 public:
  /// It has no key, and no file.
  Document() = default;
  /// `path` is for messages, and for resolving relative paths.
  Document(std::string_view text, fs::path path);
  static Document load(const fs::path& path);

  const Node& root() const { return root_; }
  const fs::path& path() const { return path_; }
  /// With no file, relative paths are left to the working folder.
  fs::path folder() const { return path_.empty() ? path_ : fs::absolute(path_).parent_path(); }

  /// Sets "section.key". An empty value removes the key.
  void set(std::string_view dotted_key, Node value);
  /// The same, from "section.key=value", where the value is YAML.
  void apply(std::string_view assignment);
  const Node* find(std::string_view dotted_key) const;

  /// "file:line", or "--set". Empty if the document has no file.
  std::string place(const Node& node) const;
  /// The error with the place of its key before it. An absent key has the place of its section.
  ConfigError locate(const InputError& error) const;

 private:
  Node root_ = Node::map({});
  fs::path path_;
};

/// One value, written in YAML on the command line.
Node parse_value(std::string_view yaml);

}  // namespace tomonest::io
