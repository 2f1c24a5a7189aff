#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/file.hpp"
#include "io/formats/dicom/attributes.hpp"

namespace tomonest::io::dicom {

/// The attributes before a file's pixels. They are read here, because GDCM ends the process on some damaged files, and
/// reads past the damage in others.
class Header {
 public:
  /// Throws an InputError unless the pixels are plain and little-endian.
  explicit Header(const fs::path& path);

  /// Where the pixels lie in the file.
  Range pixel_bytes() const { return pixel_bytes_; }

  /// Empty if it is absent.
  std::string text(Attribute attribute) const;
  Index word(Attribute attribute) const;
  /// None if it is absent.
  std::vector<double> numbers(Attribute attribute, std::size_t count) const;
  double number(Attribute attribute, double otherwise) const;

  [[noreturn]] void refuse(const std::string& reason) const;

 private:
  struct Element {
    std::uint32_t tag = 0;
    /// Where its value starts.
    Index start = 0;
    Index length = 0;
  };

  Element element_at(const File& file, Index offset) const;
  bool is_implicit() const;
  std::string value(Attribute attribute) const;

  fs::path path_;
  /// By tag. Those within sequences, and long ones, are left out.
  std::map<std::uint32_t, std::string> values_;
  Range pixel_bytes_;
};

}  // namespace tomonest::io::dicom
