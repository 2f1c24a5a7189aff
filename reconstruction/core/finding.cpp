#include "reconstruction/core/finding.hpp"

#include <fmt/format.h>

namespace tomonest {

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

}  // namespace tomonest
