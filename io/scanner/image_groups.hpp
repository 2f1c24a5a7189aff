#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/image/image.hpp"

namespace tomonest::io {

enum class Role { projections, flats, darks, other };

/// For a word in lower case.
std::optional<Role> role_of_word(const std::string& word);

/// By the last word of the name that says anything, since a sample's own name comes first.
std::optional<Role> role_in(std::string_view name);

/// Files of one folder whose names differ only in their numbers.
struct ImageGroup {
  std::vector<fs::path> files;
  Role role = Role::projections;
  ImageInfo info;
  Index frames = 0;

  bool has_size_of(const ImageGroup& other) const {
    return info.size[0] == other.info.size[0] && info.size[1] == other.info.size[1];
  }
};

/// The name with `stand_in` for each run of digits.
std::string without_numbers(const std::string& name, const std::string& stand_in);

/// A group whose counter starts again, as in scan1_000 and scan2_000, is several.
std::vector<ImageGroup> group_images(const std::vector<fs::path>& files);

/// The groups of `role` that belong to the scan `views`, by the words of their names and folders. None if they may be
/// those of several scans.
std::vector<const ImageGroup*> references_of(const ImageGroup& views, Role role, const std::vector<ImageGroup>& all);

}  // namespace tomonest::io
