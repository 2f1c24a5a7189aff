#include "io/text/text_file.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <memory>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest::io {
namespace {

/// Nothing if `bytes` are not valid in `encoding`.
std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) return std::nullopt;
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string text;
  text.reserve(bytes.size());
  char* from = const_cast<char*>(bytes.data());  // iconv only reads it
  for (std::size_t unread = bytes.size(); unread > 0;) {
    std::array<char, 4096> piece{};
    char* to = piece.data();
    std::size_t room = piece.size();
    if (iconv(converter.get(), &from, &unread, &to, &room) == static_cast<std::size_t>(-1) && errno != E2BIG)
      return std::nullopt;
    text.append(piece.data(), to);
  }
  return text;
}

/// By YAML's rule: a byte-order mark, or a first character that is ASCII. Null if the text is not UTF-16.
const char* utf16_order(std::string_view bytes) {
  if (bytes.size() < 2) return nullptr;
  if (bytes.starts_with("\xFF\xFE") || bytes[1] == 0) return "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == 0) return "UTF-16BE";
  return nullptr;
}

}  // namespace

std::string decode_text(std::string bytes) {
  const char* utf16 = utf16_order(bytes);
  std::optional<std::string> converted = utf16 != nullptr ? to_utf8(bytes, utf16) : std::nullopt;
  std::string text = std::move(converted ? *converted : bytes);
  std::string_view rest = text;
  if (rest.starts_with("\uFEFF")) rest.remove_prefix(std::string_view("\uFEFF").size());
  // DOS and some scanners pad a file's end.
  while (rest.ends_with('\x1A') || rest.ends_with('\0')) rest.remove_suffix(1);
  // In place, since the text may be large.
  std::size_t kept = 0;
  for (std::size_t i = 0; i < rest.size(); ++i) {
    if (!rest.substr(i).starts_with("\r\n")) text[kept++] = rest[i] == '\r' ? '\n' : rest[i];
  }
  text.resize(kept);
  return text;
}

bool is_ascii(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](unsigned char c) { return c < 0x80; });
}

std::string as_utf8(std::string text) {
  if (is_ascii(text) || to_utf8(text, "UTF-8")) return text;
  return to_utf8(text, "WINDOWS-1252").value_or(text);
}

std::string read_file(const fs::path& path, Index limit) {
  const File file = File::open(path);
  if (file.size() > limit) {
    throw InputError(fmt::format("{}: at {} it is past the limit of {} for this kind of text file", path.string(),
                                 format_bytes(file.size()), format_bytes(limit)));
  }
  return file.read_some(0, limit);
}

std::string read_text(const fs::path& path, Index limit) {
  std::string text = decode_text(read_file(path, limit));
  if (text.find('\0') != std::string::npos) throw InputError(path.string() + " is not a text file");
  return text;
}

std::string read_utf8(const fs::path& path, Index limit) { return as_utf8(read_text(path, limit)); }

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string_view trim(std::string_view text) {
  for (bool again = true; again;) {
    again = false;
    for (const std::string_view space : {" ", "\t", "\n", "\r", "\u00A0"}) {
      for (; text.starts_with(space); again = true) text.remove_prefix(space.size());
      for (; text.ends_with(space); again = true) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::optional<double> parse_number(std::string_view text) {
  text = trim(text);
  double sign = 0;
  for (const std::string_view mark : {"+", "\u2212"}) {
    if (sign != 0 || !text.starts_with(mark)) continue;
    text.remove_prefix(mark.size());
    sign = mark == "+" ? 1 : -1;
  }
  if (sign != 0 && text.starts_with('-')) return std::nullopt;
  double value = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (fault != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return sign < 0 ? -value : value;
}

std::string format_number(double value) {
  std::string text = fmt::format("{}", value == 0 ? 0.0 : value);
  const std::size_t exponent = text.find('e');
  if (exponent != std::string::npos && text.find('.') == std::string::npos) text.insert(exponent, ".0");
  return text;
}

}  // namespace tomonest::io
