#include "reconstruction/core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "reconstruction/core/error.hpp"

namespace tomonest {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t cost = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = row[j];
      row[j] = cost;
    }
  }
  return row.back();
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string did_you_mean(std::string_view word, const std::vector<std::string>& choices) {
  const std::string lower = lower_case(word.substr(0, 64));
  std::size_t least = std::max<std::size_t>(2, lower.size() / 3) + 1;
  std::string suggestion;
  for (const std::string& choice : choices) {
    const bool abbreviated = lower.size() >= 3 && choice.starts_with(lower);
    const std::size_t distance = abbreviated ? 1 : edit_distance(lower, choice);
    if (distance >= least) continue;
    least = distance;
    suggestion = fmt::format("; did you mean '{}'?", choice);
  }
  return suggestion;
}

std::size_t choose(std::string_view what, std::string_view word, const std::vector<std::string>& choices) {
  const auto found = std::find(choices.begin(), choices.end(), lower_case(word));
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  throw InputError(
      fmt::format("{}: '{}' is not one of [{}]{}", what, word, fmt::join(choices, ", "), did_you_mean(word, choices)));
}

std::string name_numbers(const std::string& noun, const std::vector<Index>& numbers) {
  constexpr std::size_t kMostRuns = 8;
  std::vector<std::string> runs;
  std::size_t end = 0;
  while (end < numbers.size() && runs.size() < kMostRuns) {
    const std::size_t first = end++;
    while (end < numbers.size() && numbers[end] == numbers[end - 1] + 1) ++end;
    runs.push_back(end - first == 1 ? std::to_string(numbers[first])
                                    : fmt::format("{} to {}", numbers[first], numbers[end - 1]));
  }
  const std::string rest = end < numbers.size() ? fmt::format(" and {} more", numbers.size() - end) : "";
  return fmt::format("{}{} {}{}", noun, numbers.size() == 1 ? "" : "s", fmt::join(runs, ", "), rest);
}

std::string format_bytes(Index bytes) {
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB"};
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  return fmt::format("{:.1f} {}", value, kUnits.at(unit));
}

Index parse_bytes(std::string_view text) {
  double number = 0;
  const auto [rest, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  std::string unit = lower_case(text.substr(rest - text.data()));
  std::erase(unit, ' ');
  double factor = unit.empty() || unit == "b" ? 1 : 0;
  const std::size_t prefix = unit.empty() ? std::string::npos : std::string_view("kmgt").find(unit[0]);
  if (prefix != std::string::npos) {
    const std::string suffix = unit.substr(1);
    const double base = suffix == "b" ? 1000 : suffix == "ib" || suffix.empty() ? 1024 : 0;
    factor = std::pow(base, static_cast<double>(prefix + 1));
  }
  const double bytes = number * factor;
  if (fault != std::errc() || !(bytes >= 1 && bytes < 1e18)) {
    throw InputError(fmt::format("'{}' is not an amount of memory, such as 8 GiB or 512 MiB", text));
  }
  return static_cast<Index>(bytes);
}

}  // namespace tomonest
