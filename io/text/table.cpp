#include "io/text/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/text/text_file.hpp"
#include "io/text/words.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest::io {
namespace {

/// Room for titles, beside a line for each view.
constexpr Index kMostLines = kMaxViews + 1000;

std::string_view unwrapped(std::string_view cell) {
  cell = trim(cell);
  const std::size_t first = cell.find_first_not_of("\"[");
  return first == kNowhere ? "" : trim(cell.substr(first, cell.find_last_not_of("\"]") + 1 - first));
}

/// What a program writes for a missing value, or a number with a slip in it. A date is a title.
bool is_spoilt_number(std::string_view cell) {
  const std::set<std::string> missing{"nan",       "-nan", "+nan", "inf",  "-inf", "+inf", "infinity",
                                      "-infinity", "na",   "n/a",  "null", "none", "-",    "?"};
  if (missing.contains(lower_case(cell))) return true;
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  const auto is_mark = [](char c) { return c == '-' || c == '/' || c == '.' || c == ':'; };
  const Index digits = std::count_if(cell.begin(), cell.end(), is_digit);
  const bool date = digits >= 6 && std::count_if(cell.begin() + 1, cell.end(), is_mark) >= 2;
  return digits > 0 && !is_letter(cell[0]) && std::count_if(cell.begin(), cell.end(), is_letter) < 2 && !date;
}

/// `model` is a row of data.
bool is_title(const Cells& cells, const Cells& model) {
  bool like_model = cells.size() == model.size();
  bool has_values = false;
  for (std::size_t i = 0; like_model && i < cells.size(); ++i) {
    if (!number_in(model[i])) continue;
    has_values = true;
    like_model = number_in(cells[i]) || (!cells[i].empty() && is_spoilt_number(cells[i]));
  }
  return !(like_model && has_values) && (cells.empty() || !number_in(cells[0]));
}

}  // namespace

TableError::TableError(const std::string& name, Index line, const std::string& message)
    : InputError(fmt::format("{}:{}: {}", name, line, message)), line_(line) {}

TableLines::TableLines(std::string_view text, std::string file) : name(std::move(file)) {
  for (Index number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    std::string_view line = trim(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
    if (line.starts_with('#') && lines.empty()) comment = line.substr(1);
    line = trim(line.substr(0, line.find('#')));
    if (line.find_first_not_of(",;\t |\"[]") != kNowhere) lines.push_back({.number = number, .text = line});
    if (std::ssize(lines) > kMostLines)
      throw TableError(name, number, fmt::format("it is past the limit of {} views", kMaxViews));
  }
  if (lines.empty()) throw InputError(name + " holds no numbers");
}

std::vector<char> TableLines::separators() const {
  const std::string_view line = lines[lines.size() / 2].text;
  for (const char separator : {';', '|', '\t'}) {
    const bool mixed_with_colons = separator == '\t' && line.find(':') != kNowhere;
    if (line.find(separator) != kNowhere && !mixed_with_colons) return {separator};
  }
  if (line.find(',') == kNowhere) return {' '};
  return {',', ' '};
}

Cells cells_of(std::string_view line, char separator) {
  Cells cells;
  bool quoted = false;
  for (std::size_t start = 0, at = 0; at <= line.size(); ++at) {
    if (at < line.size()) {
      const char c = line[at];
      if (c == '"') quoted = !quoted;
      if (quoted || !(separator == ' ' ? c == ' ' || c == '\t' || c == ':' : c == separator)) continue;
    }
    const std::string_view cell = unwrapped(line.substr(start, at - start));
    if (separator != ' ' || !cell.empty()) cells.push_back(cell);
    if (std::ssize(cells) > kMostLines)
      throw InputError(fmt::format("a line is past the limit of {} values", kMaxViews));
    start = at + 1;
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::optional<double> number_in(std::string_view cell) {
  if (cell.ends_with("\u00B0")) cell.remove_suffix(std::string_view("\u00B0").size());
  const std::size_t comma = cell.find(',');
  if (comma == kNowhere) return parse_number(cell);
  if (comma + 1 == cell.size() || !is_digit(cell[comma + 1])) return std::nullopt;
  return parse_number(std::string(cell).replace(comma, 1, "."));
}

Table::Table(const TableLines& lines, char separator) : lines_(lines), separator_(separator) {
  const Cells model = row(rows() / 2);
  while (rows() > 0 && is_title(row(0), model)) ++first_row_;
  if (rows() == 0) throw TableError(lines.name, 1, "it holds no numbers");
  width_ = std::ssize(row(0));
  for (Index i = 1; i < rows(); ++i) {
    if (std::ssize(row(i)) == width_) continue;
    fail(i,
         fmt::format("'{}' has {} values, but the lines above have {}", text(i).substr(0, 60), row(i).size(), width_));
  }
}

std::string_view Table::header() const { return first_row_ > 0 ? lines_.lines[first_row_ - 1].text : lines_.comment; }

double Table::number(Index row, std::string_view cell) const {
  const std::optional<double> value = number_in(cell);
  if (!value) fail(row, fmt::format("'{}' is not a number", cell.substr(0, 60)));
  return *value;
}

bool Table::counts_up(Index column) const {
  const std::optional<double> first = number_in(row(0)[column]);
  for (Index i = 1; first && i < rows(); ++i) {
    if (number_in(row(i)[column]) != *first + static_cast<double>(i)) return false;
  }
  return first.has_value();
}

void Table::fail(Index row, const std::string& message) const {
  throw TableError(lines_.name, lines_.lines[first_row_ + row].number, message);
}

Table table_of_numbers(const TableLines& lines, Index count) {
  const std::vector<char> separators = lines.separators();
  const auto fits = [&](char separator) {
    const Cells cells = cells_of(lines.lines[lines.lines.size() / 2].text, separator);
    return (std::ssize(cells) == count || std::ssize(cells) == count + 1) &&
           std::all_of(cells.begin(), cells.end(), number_in);
  };
  // A line that has the numbers with decimal commas has too many without.
  return {lines, fits(separators.back()) ? separators.back() : separators.front()};
}

void require_width(const Table& table, Index count, const char* meaning) {
  const bool indexed = table.width() == count + 1 && table.counts_up(0);
  if (table.width() != count && !indexed)
    table.fail(0, fmt::format("a view needs {} numbers ({}), not {}", count, meaning, table.width()));
}

std::vector<double> parse_vectors(std::string_view text, const std::string& name) {
  constexpr Index kNumbers = 12;
  const TableLines lines(text, name);
  const Table table = table_of_numbers(lines, kNumbers);
  require_width(table, kNumbers, "source, detector centre, column step, row step");
  std::vector<double> numbers;
  numbers.reserve(kNumbers * table.rows());
  for (Index row = 0; row < table.rows(); ++row) {
    const Cells cells = table.row(row);
    for (auto cell = cells.end() - kNumbers; cell != cells.end(); ++cell) numbers.push_back(table.number(row, *cell));
  }
  return numbers;
}

}  // namespace tomonest::io
