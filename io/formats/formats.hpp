#pragma once

#include <string>
#include <vector>

#include "io/image/writer.hpp"

namespace tomonest::io {

using Opener = std::unique_ptr<Image>(const fs::path& path);
/// Files that are not part of the result go in `work_folder`.
using WriterMaker = std::unique_ptr<Writer>(const fs::path& path, const ImageInfo& info, const fs::path& work_folder);

/// A kind of file that holds pictures. formats.cpp has the table of them.
struct Format {
  std::string name;
  /// In lower case. Where one ends with another, the longer comes first.
  std::vector<std::string> endings;
  Opener* open = nullptr;
  /// Null if it is only read. The second serves a name with a number field, and writes a file for each slice.
  WriterMaker* write = nullptr;
  WriterMaker* write_slices = nullptr;
  /// Its header gives a pixel's size in a way that can be trusted.
  bool has_spacing = false;
  /// An opened image holds no file open, so a series of any length may keep them all.
  bool holds_no_file = false;
  /// For a format that is a folder: the files of which each such folder has at least one.
  std::vector<std::string> folder_markers;
  /// The types that it can be written in, the usual one first. Empty if it takes all.
  std::vector<PixelType> types;
  /// Its headers cannot say that lengths count pixels.
  bool needs_millimetres = false;
  /// A scan's files of this ending are not read through this table.
  bool only_volumes = false;
};

/// By the name's ending, or null.
const Format* format_of(const fs::path& path);

/// The format one of whose markers `folder` holds, whatever the folder is called, or null.
const Format* format_of_folder(const fs::path& folder);

/// The length of the format's ending in the name, as 7 for "head.nii.gz". 0 if it has no format.
std::size_t ending_length(const fs::path& path);

/// Of those that hold projections, as in "TIFF, PNG, MetaImage".
std::string format_names();

/// Throws an InputError, which lists the endings, unless some format can write a volume of this name.
WriterMaker& writer_for(const fs::path& path);

/// The type of a volume of this name for which none is given.
PixelType usual_type(const fs::path& path);

/// Throws an InputError unless the format of this name can store such a volume.
void require_storable(const fs::path& path, const ImageInfo& info);

}  // namespace tomonest::io
