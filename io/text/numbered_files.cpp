#include "io/text/numbered_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>

#include "io/text/table.hpp"
#include "io/text/text_file.hpp"
#include "io/text/words.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest::io {
namespace {

/// A number as a name has it.
struct Written {
  /// It follows a separator, where a second one is not likely.
  bool after_separator = false;
  bool minus = false;
  /// With any fraction.
  std::string_view digits;
};

/// Appends the name's numbers, and returns the rest of it with a mark for each.
std::string take_numbers(std::string_view name, std::vector<Written>& numbers) {
  std::string rest;
  for (std::size_t at = name.find_first_of(kDigits); at != kNowhere; at = name.find_first_of(kDigits)) {
    std::size_t end = std::min(name.find_first_not_of(kDigits, at), name.size());
    if (end + 1 < name.size() && (name[end] == '.' || name[end] == ',') && is_digit(name[end + 1]))
      end = std::min(name.find_first_not_of(kDigits, end + 1), name.size());
    const bool sign = at > 0 && (name[at - 1] == '-' || name[at - 1] == '+');
    numbers.push_back({.after_separator = sign && at > 1 && std::string_view("_ /=(").find(name[at - 2]) != kNowhere,
                       .minus = sign && name[at - 1] == '-',
                       .digits = name.substr(at, end - at)});
    rest += lower_case(name.substr(0, sign ? at - 1 : at)) + '\0';
    name.remove_prefix(end);
  }
  return rest + lower_case(name);
}

/// One place in the names at which they have different numbers.
struct Field {
  std::vector<double> values;
  /// The value of its last digit.
  double resolution = 1;
  bool may_be_negative = false;

  /// The files' places, by rising value.
  std::vector<std::size_t> order() const {
    std::vector<std::size_t> places(values.size());
    std::iota(places.begin(), places.end(), 0);
    std::stable_sort(places.begin(), places.end(), [&](std::size_t a, std::size_t b) { return values[a] < values[b]; });
    return places;
  }
};

Field field_of(const std::vector<Written>& numbers) {
  const bool all_minus = std::all_of(numbers.begin(), numbers.end(), [](const Written& n) { return n.minus; });
  Field field{.may_be_negative = all_minus && numbers[0].after_separator};
  std::map<double, std::string_view> spellings;
  bool two_counters = false;
  for (const Written& number : numbers) {
    const double value = number_in(number.digits).value_or(0);
    field.values.push_back(number.minus && !all_minus ? -value : value);
    const std::size_t point = number.digits.find_first_of(".,");
    if (point == kNowhere) continue;
    field.resolution = std::min(field.resolution, std::pow(0.1, number.digits.size() - point - 1));
    two_counters = two_counters || spellings.emplace(value, number.digits).first->second.size() != number.digits.size();
  }
  // Where 3.1 and 3.10 are two files, what follows the point is a count of its own.
  for (std::size_t i = 0; two_counters && i < numbers.size(); ++i) {
    const std::string_view after = numbers[i].digits.substr(numbers[i].digits.find_first_of(".,") + 1);
    field.values[i] = std::trunc(field.values[i]) + number_in(after).value_or(0) * field.resolution;
  }
  return field;
}

/// From left to right. None if the names differ in more than their numbers.
std::vector<Field> changing_fields(const std::vector<fs::path>& files) {
  std::vector<Written> numbers;
  if (files.size() < 2) return {};
  const std::string model = take_numbers(files[0].native(), numbers);
  std::vector<std::vector<Written>> columns(numbers.size());
  for (const fs::path& file : files) {
    numbers.clear();
    if (take_numbers(file.native(), numbers) != model) return {};
    for (std::size_t i = 0; i < numbers.size(); ++i) columns[i].push_back(numbers[i]);
  }
  std::vector<Field> fields;
  for (const std::vector<Written>& column : columns) {
    const auto differs = [&](const Written& n) { return n.digits != column[0].digits || n.minus != column[0].minus; };
    if (std::any_of(column.begin(), column.end(), differs)) fields.push_back(field_of(column));
  }
  return fields;
}

/// The first whole number in which the files' own names differ, if all have one there.
std::optional<std::vector<Index>> first_numbers(const std::vector<fs::path>& files) {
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
    const std::size_t sign = rest.starts_with('-') || rest.starts_with('+') ? 1 : 0;
    const std::size_t length = std::min(rest.find_first_not_of(kDigits, sign), rest.size());
    const std::optional<double> number = length < 16 ? parse_number(rest.substr(0, length)) : std::nullopt;
    const bool fraction =
        length + 1 < rest.size() && (rest[length] == '.' || rest[length] == ',') && is_digit(rest[length + 1]);
    if (!number || fraction || rest.find('/') != kNowhere) return std::nullopt;
    numbers.push_back(static_cast<Index>(*number));
  }
  return numbers;
}

/// The field's values are these angles, but for their zero and their sense.
bool holds_angles(const Field& field, const std::vector<double>& angles) {
  const auto [low, high] = std::minmax_element(angles.begin(), angles.end());
  const double tolerance = std::max(field.resolution, (*high - *low) / static_cast<double>(angles.size()) / 4);
  const auto holds = [&](double sense) {
    for (std::size_t i = 0; i < angles.size(); ++i) {
      const double turned = sense * (field.values[i] - field.values[0]);
      if (!(std::abs(std::remainder(turned - (angles[i] - angles[0]), 360)) <= tolerance)) return false;
    }
    return true;
  };
  return holds(1) || holds(-1);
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

void sort_by_numbers(std::vector<fs::path>& files) {
  std::sort(files.begin(), files.end(),
            [](const auto& a, const auto& b) { return natural_less(a.native(), b.native()); });
  const std::vector<Field> fields = changing_fields(files);
  std::vector<std::size_t> places(files.size());
  std::iota(places.begin(), places.end(), 0);
  for (auto field = fields.rbegin(); field != fields.rend(); ++field) {
    std::stable_sort(places.begin(), places.end(),
                     [&](std::size_t a, std::size_t b) { return field->values[a] < field->values[b]; });
  }
  std::vector<fs::path> sorted;
  for (const std::size_t place : places) sorted.push_back(std::move(files[place]));
  files = std::move(sorted);
}

void require_unbroken_numbers(const std::vector<fs::path>& files) {
  const auto numbers = files.size() < 3 ? std::nullopt : first_numbers(files);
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

void require_one_series(const std::vector<fs::path>& files) {
  // By what is left of a name without its numbers.
  std::map<std::string, std::string> firsts;
  for (const fs::path& file : files) {
    const std::string stem = file.stem().string();
    std::vector<Written> numbers;
    firsts.try_emplace(take_numbers(stem, numbers), file.filename().string());
  }
  // Names that mostly differ in their words are no series at all.
  if (firsts.size() < 2 || 2 * firsts.size() > files.size()) return;
  throw InputError(fmt::format("{} holds slices of several names, such as {} and {}; choose among them with a pattern",
                               files[0].parent_path().string(), firsts.begin()->second, firsts.rbegin()->second));
}

void require_one_order(const std::vector<fs::path>& files) {
  const std::vector<Field> fields = changing_fields(files);
  if (fields.empty() || !fields[0].may_be_negative) return;
  throw InputError(
      fmt::format("the series starts with {} if the '-' in its names is a hyphen, and with {} if it is a "
                  "minus; list the files one by one",
                  files.front().filename().string(), files.back().filename().string()));
}

std::vector<double> angles_for_files(const std::vector<fs::path>& files, std::vector<double> angles_deg,
                                     const Observer& observer, Findings& doubts) {
  const std::vector<Field> fields = changing_fields(files);
  if (fields.size() < 2 || holds_angles(fields[0], angles_deg)) return angles_deg;
  for (auto counter = fields.begin() + 1; counter != fields.end(); ++counter) {
    const std::vector<std::size_t> order = counter->order();
    const auto skips = [&](std::size_t a, std::size_t b) { return counter->values[b] != counter->values[a] + 1; };
    const bool counts = std::adjacent_find(order.begin(), order.end(), skips) == order.end();
    if (std::is_sorted(order.begin(), order.end()) || holds_angles(*counter, angles_deg)) continue;
    std::vector<double> sorted(angles_deg.size());
    for (std::size_t i = 0; i < order.size(); ++i) sorted[order[i]] = angles_deg[i];
    const std::string names =
        fmt::format("the names, such as {}, sort by their first changing number", files[1].filename().string());
    if (holds_angles(fields[0], sorted)) {
      observer.warn(names + ", and the angles are in the order of another. Each file was given the angle in its name");
      return sorted;
    }
    if (counts) {
      doubts.push_back(
          {.kind = Fault::file_order,
           .message =
               names + ", but another counts them in another order. If that is meant, list the files one by one"});
    }
  }
  return angles_deg;
}

}  // namespace tomonest::io
