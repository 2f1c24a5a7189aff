#include "io/text/patterns.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <map>

#include "io/text/text_file.hpp"
#include "reconstruction/error.hpp"

namespace tomonest::io {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::optional<Index> whole_number(std::string_view text) {
  Index value = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (fault != std::errc() || end != text.data() + text.size() || !is_digit(text[0])) return std::nullopt;
  return value;
}

std::vector<fs::path> matches_in(const fs::path& folder, const std::string& pattern, bool want_folders) {
  std::error_code fault;
  if (fs::exists(folder / pattern, fault)) return {folder / pattern};
  const std::optional<NumberedName> numbered = NumberedName::parse(pattern);
  std::vector<fs::path> found;
  for (const auto& entry : fs::directory_iterator(folder, fault)) {
    const std::string name = entry.path().filename().string();
    const bool matches =
        numbered ? numbered->matches(name) : fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD | FNM_PERIOD) == 0;
    if (matches && entry.is_directory(fault) == want_folders) found.push_back(entry.path());
  }
  return found;
}

std::vector<fs::path> matches_of(const fs::path& pattern, bool want_folders) {
  const fs::path whole = fs::absolute(pattern);
  std::vector<fs::path> found{whole.root_path()};
  const fs::path parts = whole.relative_path();
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    std::vector<fs::path> deeper;
    for (const fs::path& folder : found) {
      const std::vector<fs::path> matches =
          matches_in(folder, part->string(), want_folders || std::next(part) != parts.end());
      deeper.insert(deeper.end(), matches.begin(), matches.end());
    }
    found = std::move(deeper);
  }
  return found;
}

/// The first run of digits in which the names differ, if all have one there.
std::optional<std::vector<Index>> numbers_of(const std::vector<fs::path>& files) {
  const std::string first = files[0].string();
  std::size_t common = first.size();
  for (const fs::path& file : files) {
    const std::string& name = file.native();
    common = std::min<std::size_t>(
        common, std::mismatch(first.begin(), first.end(), name.begin(), name.end()).first - first.begin());
  }
  while (common > 0 && is_digit(first[common - 1])) --common;
  std::vector<Index> numbers;
  for (const fs::path& file : files) {
    const std::string_view rest = std::string_view(file.native()).substr(common);
    const std::size_t length = std::min(rest.find_first_not_of(kDigits), rest.size());
    const std::optional<Index> number = whole_number(rest.substr(0, length));
    const bool fraction = length + 1 < rest.size() && rest[length] == '.' && is_digit(rest[length + 1]);
    if (!number || fraction || rest.find('/') != std::string_view::npos) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace

bool natural_less(std::string_view a, std::string_view b) {
  const auto next = [](std::string_view& text) {
    const std::size_t length = is_digit(text[0]) ? std::min(text.find_first_not_of(kDigits), text.size()) : 1;
    std::string_view token = text.substr(0, length);
    text.remove_prefix(length);
    // Digits after a number's decimal point compare one by one.
    const bool number = is_digit(token[0]);
    std::string_view fraction;
    if (number && text.size() > 1 && text[0] == '.' && is_digit(text[1])) {
      fraction = text.substr(0, text.find_first_not_of(kDigits, 1));
      text.remove_prefix(fraction.size());
    }
    while (number && token.size() > 1 && token[0] == '0') token.remove_prefix(1);
    return std::tuple(number ? '0' : std::tolower(static_cast<unsigned char>(token[0])), token.size(),
                      number ? token : std::string_view(), fraction);
  };
  std::string_view left = a;
  std::string_view right = b;
  while (!left.empty() && !right.empty()) {
    const auto order = next(left) <=> next(right);
    if (std::is_neq(order)) return std::is_lt(order);
  }
  return left.empty() != right.empty() ? left.empty() : a < b;
}

fs::path resolve_path(std::string text, const fs::path& base) {
  std::error_code fault;
  if (!fs::exists(base / text, fault)) std::replace(text.begin(), text.end(), '\\', '/');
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
  fs::path spelt;
  for (const fs::path& part : path) {
    const auto on_disk = [&](const std::string& name) {
      // A colon ends the name of a file whose dataset follows.
      const std::string file = name.substr(0, name.find(':'));
      return !matches_of(spelt / name, true).empty() || !matches_of(spelt / file, false).empty();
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

std::vector<fs::path> expand(const fs::path& pattern) {
  std::vector<fs::path> found = matches_of(pattern, false);
  if (found.empty()) {
    const bool wild = pattern.filename().string().find_first_of("*?[%") != std::string::npos;
    throw InputError(fmt::format("{} {}", wild ? "no file matches" : "there is no file", pattern.string()));
  }
  std::sort(found.begin(), found.end(),
            [](const auto& a, const auto& b) { return natural_less(a.native(), b.native()); });
  return found;
}

std::string escape_pattern(std::string_view name) {
  std::string pattern;
  for (const char c : name)
    pattern += c == '*' || c == '?' || c == '[' || c == '%' ? std::string{'[', c, ']'} : std::string{c};
  return pattern;
}

void require_unbroken_numbers(const std::vector<fs::path>& files) {
  const auto numbers = files.size() < 3 ? std::nullopt : numbers_of(files);
  if (!numbers) return;
  std::map<Index, std::size_t> steps;
  for (std::size_t i = 1; i < files.size(); ++i) ++steps[(*numbers)[i] - (*numbers)[i - 1]];
  const auto usual = std::max_element(steps.begin(), steps.end(), [](auto a, auto b) { return a.second < b.second; });
  // Numbers that are mostly uneven, such as times or rounded angles, promise nothing.
  if (usual->first == 0 || 2 * usual->second < files.size() - 1) return;
  for (std::size_t i = 1; i < files.size(); ++i) {
    const Index step = (*numbers)[i] - (*numbers)[i - 1];
    const std::string pair = fmt::format("{} and {}", files[i - 1].string(), files[i].filename().string());
    if (step == 0) throw InputError(fmt::format("{} have the same number; narrow the pattern", pair));
    if (step > usual->first && step % usual->first == 0) {
      throw InputError(fmt::format("file number {} is missing between {}; if that is meant, list the files one by one",
                                   (*numbers)[i - 1] + usual->first, pair));
    }
  }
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
