#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "io/file.hpp"

namespace tomonest::io {

/// An OLE compound file: a tree of streams, which are named as in "imageinfo/angles", in lower case. Many threads may
/// read it, one at a time.
class OleFile {
 public:
  /// Only the streams that lie at most `depth` levels down are listed.
  OleFile(const fs::path& path, int depth);

  bool has(const std::string& stream) const { return streams_.contains(stream); }
  /// These throw an InputError if there is no such stream, or it is too short.
  Index size(const std::string& stream) const;
  void read(const std::string& stream, Index offset, void* out, Index bytes) const;

  /// The first `count` numbers.
  template <class Number>
  std::vector<Number> numbers(const std::string& stream, Index count) const {
    std::vector<Number> values(count);
    read(stream, 0, values.data(), count * Index{sizeof(Number)});
    return values;
  }

  [[noreturn]] void fail(const std::string& message) const;

 private:
  /// One of libolecf's, which are all pointers to an integer.
  using Handle = std::unique_ptr<std::intptr_t, void (*)(std::intptr_t*)>;

  template <class Call>
  void call(const Call& function) const;
  void list(const Handle& folder, const std::string& prefix, int depth);
  const Handle& find(const std::string& stream) const;

  fs::path path_;
  Handle file_;
  std::map<std::string, Handle> streams_;
  mutable std::mutex mutex_;
};

}  // namespace tomonest::io
