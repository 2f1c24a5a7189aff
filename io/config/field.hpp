#pragma once

#include <string>
#include <vector>

#include "io/config/document.hpp"
#include "reconstruction/core/error.hpp"
#include "reconstruction/core/text.hpp"
#include "reconstruction/geometry/vec3.hpp"

namespace tomonest::io {

/// What `init` writes for a value that it cannot know.
inline constexpr std::string_view kFillIn = "FILL_IN";

/// One place in a Document, present or not. Each way of reading it fails with the file, the line and the key.
class Field {
 public:
  explicit Field(const Document& document) : document_(&document), node_(&document.root()), anchor_(node_) {}

  explicit operator bool() const { return node_ != nullptr && node_->kind != Node::Kind::empty; }
  bool is_list() const { return *this && node_->kind == Node::Kind::list; }
  bool is_map() const { return *this && node_->kind == Node::Kind::map; }
  /// It is this word, in any case.
  bool is(std::string_view word) const;

  /// Requires a map, if anything, that has no keys but these.
  const Field& keys(const std::vector<std::string>& known) const;
  /// `key` may be dotted, as in "geometry.beam".
  Field operator[](const std::string& key) const;
  /// The items of a list; anything else is a list of itself.
  std::vector<Field> items() const;
  std::vector<Field> items(std::size_t count) const;

  std::string text() const;
  double number() const;
  double positive() const;
  Index integer(Index least, Index most) const;
  /// One that has been checked already.
  Index integer() const { return static_cast<Index>(number()); }
  /// As in "8 GiB".
  Index bytes() const;
  bool boolean() const;
  std::vector<double> numbers() const;
  /// Three numbers, x, y and z.
  Vec3 vector() const;
  /// Three positive numbers, or one for all.
  Vec3 lengths() const;
  /// From the document's folder.
  fs::path path() const;

  std::size_t one_of(const std::vector<std::string>& choices) const;
  template <class Enum>
  Enum choice() const {
    return static_cast<Enum>(one_of({Names<Enum>::kAll.begin(), Names<Enum>::kAll.end()}));
  }

  /// Runs `call`, and blames this field for its InputError.
  template <class Call>
  auto blame(const Call& call) const {
    try {
      return call();
    } catch (const ConfigError&) {
      throw;
    } catch (const InputError& error) {
      fail(error.what());
    }
  }

  /// As in "scan.yaml:7: geometry.pixel_mm".
  std::string where() const;
  [[noreturn]] void fail(const std::string& message) const;

 private:
  Field child(const Node* node, std::string name) const;

  const Document* document_;
  const Node* node_;
  /// The nearest node that exists, for the line number.
  const Node* anchor_;
  std::string name_;
};

}  // namespace tomonest::io
