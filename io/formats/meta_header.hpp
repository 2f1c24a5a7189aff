#pragma once

#include <metaImage.h>

#include <initializer_list>

#include "io/file.hpp"

namespace tomonest::io {

/// A MetaImage's header, as ITK's MetaIO reads it. One that MetaIO would crash on or misread is refused.
class MetaHeader : public MetaImage {
 public:
  explicit MetaHeader(const fs::path& path);

  Index bytes() const { return bytes_; }
  bool has_any(std::initializer_list<const char*> keys);
  /// The value of a key that MetaIO does not know, or nothing.
  std::string extra_entry(std::string_view key);

 private:
  /// Null unless the header has the key.
  const MET_FieldRecordType* field(const char* key);

  Index bytes_ = 0;
};

}  // namespace tomonest::io
