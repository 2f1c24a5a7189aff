#include "io/text/patterns.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "io/text/numbered_files.hpp"
#include "io/text/text_file.hpp"
#include "io/text/words.hpp"
#include "reconstruction/core/error.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest::io {
namespace {

std::optional<Index> whole_number(std::string_view text) {
  Index value = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (fault != std::errc() || end != text.data() + text.size() || !is_digit(text[0])) return std::nullopt;
  return value;
}

}  // namespace

fs::path resolve_path(std::string text, const fs::path& base) {
  std::error_code fault;
  if (const std::size_t first = text.find('\\'); first != std::string::npos) {
    // A folder that exists keeps a backslash in its name.
    std::size_t kept = text.size();
    while (kept != std::string::npos && kept > first && !fs::exists(base / text.substr(0, kept), fault))
      kept = text.rfind('/', kept - 1);
    std::replace(text.begin() + static_cast<Index>(kept == std::string::npos ? 0 : kept), text.end(), '\\', '/');
  }
  if (text.size() > 2 && std::isalpha(static_cast<unsigned char>(text[0])) != 0 && text.substr(1, 2) == ":/") {
    const fs::path drive = fmt::format("/mnt/{:c}", std::tolower(text[0]));  // where WSL mounts it
    if (fs::is_directory(drive, fault)) return drive / text.substr(3);
    if (!fs::exists(base / text.substr(0, 2), fault)) {
      throw InputError(fmt::format(
          "'{}' is on a Windows drive that this machine lacks; give the path from the config's folder", text));
    }
  }
  const char* home = std::getenv("HOME");
  if (text.starts_with("~/") && home != nullptr) return fs::path(home) / text.substr(2);
  fs::path whole;
  for (const fs::path& part : fs::absolute(base / text)) {
    if (part != "." && !part.empty()) whole /= part;
  }
  return whole;
}

fs::path spelt_as_on_disk(const fs::path& path) {
  if (as_utf8(path.string()) == path.string()) return path;
  Expander expander;
  fs::path spelt;
  for (const fs::path& part : path) {
    const auto on_disk = [&](const std::string& name) {
      // A colon ends the name of a file whose dataset follows.
      const std::string file = name.substr(0, name.find(':'));
      return !expander.matches_of(spelt / name, true).empty() || !expander.matches_of(spelt / file, false).empty();
    };
    const std::string bytes = part.string();
    const std::string text = as_utf8(bytes);
    const bool has_bytes = text != bytes && on_disk(bytes);
    if (has_bytes && on_disk(text)) {
      throw InputError(
          fmt::format("{} holds both a Latin-1 and a UTF-8 spelling of '{}'; rename one", spelt.string(), text));
    }
    spelt /= has_bytes ? bytes : text;
  }
  return spelt;
}

void Expander::add_matches(const fs::path& folder, const std::string& pattern, bool want_folders,
                           std::vector<fs::path>& found) {
  std::error_code fault;
  if (fs::exists(folder / pattern, fault)) return found.push_back(folder / pattern);
  const auto [place, is_new] = listings_.try_emplace(folder);
  auto& listing = place->second;
  if (is_new) {
    for (const auto& entry : fs::directory_iterator(folder, fault))
      listing.emplace(lower_case(entry.path().filename().string()), entry);
  }
  const std::optional<NumberedName> numbered = NumberedName::parse(pattern);
  const std::string start = lower_case(pattern.substr(0, pattern.find_first_of("*?[%\\")));
  for (auto at = listing.lower_bound(start); at != listing.end() && at->first.starts_with(start); ++at) {
    const std::string name = at->second.path().filename().string();
    const bool matches =
        numbered ? numbered->matches(name) : fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD | FNM_PERIOD) == 0;
    if (matches && at->second.is_directory(fault) == want_folders) found.push_back(at->second.path());
  }
}

std::vector<fs::path> Expander::matches_of(const fs::path& pattern, bool want_folders) {
  const fs::path whole = fs::absolute(pattern);
  std::error_code fault;
  if (fs::exists(whole, fault)) return {whole};
  std::vector<fs::path> found{whole.root_path()};
  const fs::path parts = whole.relative_path();
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    std::vector<fs::path> deeper;
    for (const fs::path& folder : found)
      add_matches(folder, part->string(), want_folders || std::next(part) != parts.end(), deeper);
    found = std::move(deeper);
  }
  return found;
}

std::vector<fs::path> Expander::expand(const fs::path& pattern) {
  std::vector<fs::path> found = matches_of(pattern, false);
  if (found.empty()) {
    const bool wild = pattern.filename().string().find_first_of("*?[%") != std::string::npos;
    throw InputError(fmt::format("{} {}", wild ? "no file matches" : "there is no file", pattern.string()));
  }
  sort_by_numbers(found);
  return found;
}

std::vector<fs::path> expand(const fs::path& pattern) { return Expander().expand(pattern); }

std::string escape_pattern(std::string_view name) {
  std::string pattern;
  for (const char c : name)
    pattern += c == '*' || c == '?' || c == '[' || c == '%' ? std::string{'[', c, ']'} : std::string{c};
  return pattern;
}

std::optional<NumberedName> NumberedName::parse(const std::string& name) {
  for (std::size_t at = name.find('%'); at != std::string::npos; at = name.find('%', at + 1)) {
    const std::size_t end = name.find_first_not_of(kDigits, at + 1);
    if (end == std::string::npos || name[end] != 'd' || end - at > 3) continue;
    const Index digits = whole_number(std::string_view(name).substr(at + 1, end - at - 1)).value_or(0);
    return NumberedName{name.substr(0, at), name.substr(end + 1), static_cast<int>(digits)};
  }
  return std::nullopt;
}

std::string NumberedName::name(Index number) const {
  return fmt::format("{}{:0{}}{}", before, number, std::max(digits, 1), after);
}

bool NumberedName::matches(const std::string& name) const {
  if (name.size() <= before.size() + after.size()) return false;
  const auto number =
      whole_number(std::string_view(name).substr(before.size(), name.size() - before.size() - after.size()));
  return number && this->name(*number) == name;
}

}  // namespace tomonest::io
