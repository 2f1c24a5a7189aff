#pragma once

#include <metaImage.h>

#include <initializer_list>

#include "io/file.hpp"

namespace tomonest::io {

/// What ITK's MetaIO knows of a header and its ImageIO does not pass on: which keys it has, and where it ends.
/// A header that MetaIO would crash on or misread is refused, so make one of these before ITK sees the file.
class MetaHeader : public MetaImage {
 public:
  explicit MetaHeader(const fs::path& path);

  Index bytes() const { return bytes_; }
  bool has_any(std::initializer_list<const char*> keys);

 private:
  /// Null unless the header has the key.
  const MET_FieldRecordType* field(const char* key);

  Index bytes_ = 0;
};

}  // namespace tomonest::io
