#include "io/scanner/image_groups.hpp"
#include "io/text/words.hpp"

namespace tomonest::io {

std::optional<Role> role_of_word(const std::string& word) {
  if (is_one_of(word, {"flat", "flats", "flatfield", "flatfields", "white", "whites", "bright", "ff", "ob", "openbeam",
                       "open", "air", "gain", "ref", "refs", "io"})) {
    return Role::flats;
  }
  if (is_one_of(word, {"dark", "darks", "darkfield", "darkfields", "df", "di", "dc", "offset", "black"}))
    return Role::darks;
  if (is_one_of(word, {"proj", "projs", "projection", "projections", "tomo", "radio", "view", "views"}))
    return Role::projections;
  if (is_one_of(word, {"rec", "recon", "reconstruction", "slice", "slices", "volume", "truth", "preview", "thumb",
                       "thumbnail"})) {
    return Role::other;
  }
  return std::nullopt;
}

std::optional<Role> role_in(std::string_view name) {
  std::optional<Role> found;
  for (const std::string& word : words_of(name)) {
    if (const std::optional<Role> role = role_of_word(word)) found = role;
  }
  return found;
}

}  // namespace tomonest::io
