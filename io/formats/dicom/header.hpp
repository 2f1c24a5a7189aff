#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/file.hpp"
#include "io/formats/dicom/attributes.hpp"

namespace tomonest::io::dicom {

/// It has DICOM's mark, whatever its name.
bool has_mark(const fs::path& path);

/// The attributes before a file's pixels, and those of its Modality LUT.
class Header {
 public:
  /// Throws an InputError if the file is damaged, or its header is compressed or big-endian.
  explicit Header(const fs::path& path);

  const fs::path& path() const { return path_; }
  /// Where the pixels lie in the file. A report or a directory has none.
  std::optional<Range> pixel_bytes() const { return pixel_bytes_; }
  void require_plain_pixels() const;
  /// Each is empty if the attribute is absent.
  std::string bytes(Attribute attribute) const;
  std::string text(Attribute attribute) const;
  std::vector<std::uint16_t> words(Attribute attribute) const;
  std::vector<double> numbers(Attribute attribute, std::size_t count) const;
  /// It must be present.
  Index word(Attribute attribute) const;
  double number(Attribute attribute, double otherwise) const;

  [[noreturn]] void refuse(const std::string& reason) const;

 private:
  fs::path path_;
  /// By tag.
  std::map<std::uint32_t, std::string> values_;
  std::optional<Range> pixel_bytes_;
};

}  // namespace tomonest::io::dicom
