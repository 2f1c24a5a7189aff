#pragma once

#include <optional>
#include <type_traits>

#include "io/config/config.hpp"
#include "io/config/field.hpp"

namespace tomonest::io {

/// How a key's value gets into a Config, and back out of it.
struct Binding {
  /// The field is present, and of the key's type.
  void (*read)(const Field& field, Config& config) = nullptr;
  /// An empty Node leaves the key as the config has it. Null if the key is never written.
  Node (*write)(const Config& config) = nullptr;
};

// A member of each of these types can be bound with no more code.

inline void read_value(const Field& field, bool& value) { value = field.boolean(); }
inline void read_value(const Field& field, double& value) { value = field.number(); }
inline void read_value(const Field& field, Index& value) { value = field.integer(); }
inline void read_value(const Field& field, fs::path& value) { value = field.path(); }

template <class Enum>
requires std::is_enum_v<Enum>
void read_value(const Field& field, Enum& value) { value = field.choice<Enum>(); }

/// One number stands for all three.
inline void read_value(const Field& field, Vec3& value) { value = field.is_list() ? field.vector() : field.lengths(); }

inline void read_value(const Field& field, std::array<Index, 3>& value) {
  const std::vector<Field> sides = field.items();
  for (int axis = 0; axis < 3; ++axis) value[axis] = sides[axis].integer();
}

template <class T>
void read_value(const Field& field, std::vector<T>& values) {
  values.clear();
  for (const Field& item : field.items()) read_value(item, values.emplace_back());
}

/// `auto` is no value.
template <class T>
void read_value(const Field& field, std::optional<T>& value) {
  value.reset();
  if (std::is_same_v<T, fs::path> || !field.is("auto")) read_value(field, value.emplace());
}

inline Node node_of(bool value) { return Node::word(value ? "true" : "false"); }
inline Node node_of(double value) { return Node::number(value); }
inline Node node_of(Index value) { return Node::word(std::to_string(value)); }
inline Node node_of(const std::vector<double>& values) { return Node::numbers(values); }
inline Node node_of(const std::vector<Index>& values) { return Node::numbers({values.begin(), values.end()}); }
inline Node node_of(const fs::path& path) { return path.empty() ? Node{} : Node::string(path.string()); }

template <class Enum>
requires std::is_enum_v<Enum> Node node_of(Enum value) { return Node::word(name_of(value)); }

inline Node node_of(const std::vector<fs::path>& paths) {
  std::vector<Node> names;
  for (const fs::path& path : paths) names.push_back(node_of(path));
  return paths.empty() ? Node{} : Node::one_or_list(std::move(names));
}

template <class T>
Node node_of(const std::optional<T>& value) {
  return value ? node_of(*value) : Node{};
}

/// Binds a key to the member that `kPath` leads to, as in bind<&Config::settings, &Settings::filter>().
template <auto... kPath>
Binding bind() {
  return {.read = [](const Field& field, Config& config) { read_value(field, (config.*....*kPath)); },
          .write = [](const Config& config) { return node_of((config.*....*kPath)); }};
}

}  // namespace tomonest::io
