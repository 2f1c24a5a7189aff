#include "io/text/words.hpp"

#include <cctype>

namespace tomonest::io {

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  unsigned char before = ' ';
  for (const unsigned char c : text) {
    const bool hump = std::isupper(c) != 0 && std::islower(before) != 0;
    const bool goes_on = std::isalpha(c) != 0 ? std::isalpha(before) != 0 && !hump : std::isdigit(before) != 0;
    before = c;
    if (std::isalnum(c) == 0) continue;
    if (!goes_on) words.emplace_back();
    words.back() += static_cast<char>(std::tolower(c));
  }
  return words;
}

}  // namespace tomonest::io
