#pragma once

#include <gdcmTag.h>

#include <fstream>
#include <map>
#include <string>

#include "io/file.hpp"

namespace tomonest::io::dicom {

/// By tag.
using ElementValues = std::map<std::uint32_t, std::string>;

struct ElementHead {
  std::uint32_t tag = 0;
  /// Where it lies in the file. It is empty if the length is open, and the value then ends at a mark.
  Range value;
  bool is_open = false;
  /// If it is a sequence, its items state no forms.
  bool has_implicit_items = false;
};

/// Goes through a little-endian file's elements, whose heads GDCM decodes. GDCM's own readers of files and sequences
/// believe a damaged length, and then take gigabytes or end the process. Each call throws if the file is damaged.
class ElementReader {
 public:
  /// `values` must outlive it.
  ElementReader(const fs::path& path, Index start, ElementValues& values);

  bool is_at_end() { return stream_.tellg() >= file_bytes_; }
  gdcm::Tag next_tag();
  ElementHead read_head(bool implicit);
  /// Keeps it, unless it is very long. Of the items of sequences, it keeps only the Modality LUT's.
  void read_value(const ElementHead& head) { read_value(head, true, 0); }

 private:
  void read_value(const ElementHead& head, bool keeps, int depth);
  void read_items(const ElementHead& sequence, bool keeps, int depth);

  std::ifstream stream_;
  Index file_bytes_;
  ElementValues& values_;
};

}  // namespace tomonest::io::dicom
