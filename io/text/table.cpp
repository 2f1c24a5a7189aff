#include "io/text/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "io/text/text_file.hpp"
#include "reconstruction/error.hpp"
#include "reconstruction/geometry/vec3.hpp"
#include "reconstruction/text.hpp"

namespace tomonest::io {
namespace {

struct Line {
  Index number = 0;
  std::string_view text;
};

using Cells = std::vector<std::string>;

/// A separator of ' ' stands for runs of spaces, tabs and colons. Quotes keep separators as text.
Cells cells_of(std::string_view line, char separator) {
  Cells cells(1);
  bool quoted = false;
  for (const char c : line) {
    const bool separates = separator == ' ' ? c == ' ' || c == '\t' || c == ':' : c == separator;
    if (c == '"') {
      quoted = !quoted;
    } else if (separates && !quoted) {
      cells.emplace_back();
    } else if (c != '[' && c != ']') {
      cells.back() += c;
    }
  }
  for (std::string& cell : cells) cell = std::string(trim(cell));
  if (separator == ' ') std::erase(cells, "");
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

/// A comma that is left in a cell is a decimal one.
std::optional<double> number_in(std::string cell) {
  if (cell.ends_with("\u00B0")) cell.resize(cell.size() - 2);
  std::replace(cell.begin(), cell.end(), ',', '.');
  return parse_number(cell);
}

bool has_number(const Cells& cells) {
  return std::any_of(cells.begin(), cells.end(), [](const std::string& cell) { return number_in(cell).has_value(); });
}

/// The values count up by one.
template <class Value>
bool counts_up(std::size_t count, const Value& value) {
  for (std::size_t i = 1; i < count; ++i) {
    if (!value(i) || !value(0) || *value(i) != *value(0) + static_cast<double>(i)) return false;
  }
  return true;
}

class Table {
 public:
  Table(std::string_view text, std::string name) : name_(std::move(name)) {
    Index number = 0;
    for (std::string_view line : split(text, '\n')) {
      ++number;
      line = trim(line);
      if (line.starts_with('#') && lines_.empty()) comment_ = line.substr(1);
      line = trim(line.substr(0, line.find('#')));
      if (line.find_first_not_of(",;\t |\"[]") != std::string_view::npos) lines_.push_back({number, line});
    }
    if (lines_.empty()) throw InputError(name_ + " holds no numbers");
    separator_ = find_separator();
    read_rows();
  }

  const std::vector<Cells>& rows() const { return rows_; }
  const Cells& header() const { return header_; }
  std::size_t width() const { return rows_[0].size(); }

  std::optional<double> maybe(std::size_t row, std::size_t column) const { return number_in(rows_[row][column]); }
  double at(std::size_t row, std::size_t column) const {
    const std::optional<double> value = maybe(row, column);
    if (!value) fail(row, fmt::format("'{}' is not a number", rows_[row][column]));
    return *value;
  }

  [[noreturn]] void fail(std::size_t row, const std::string& message) const {
    throw InputError(fmt::format("{}:{}: {}", name_, lines_[first_row_ + row].number, message));
  }

 private:
  /// Judged on the middle line, which is data whatever stands above or below.
  char find_separator() const {
    const std::string_view line = lines_[lines_.size() / 2].text;
    for (const char separator : {';', '|', '\t'}) {
      const bool packed = separator == '\t' && line.find(':') != std::string_view::npos;
      if (line.find(separator) != std::string_view::npos && !packed) return separator;
    }
    const Cells words = cells_of(line, ' ');
    if (line.find(',') == std::string_view::npos || !std::all_of(words.begin(), words.end(), number_in)) {
      return cells_of(line, ',').size() > 1 || line.ends_with(',') ? ',' : ' ';
    }
    if (line.find(", ") != std::string_view::npos || line.ends_with(',')) return ',';
    if (words.size() > 1 || cells_of(line, ',').size() == 1) return ' ';
    // "12,5" is a decimal comma, unless it is an index and a whole angle, or the header names two columns.
    std::vector<Cells> pairs;
    for (const Line& each : lines_) {
      const Cells cells = cells_of(each.text, ',');
      if (has_number(cells)) {
        pairs.push_back(cells);
      } else if (pairs.empty() && cells.size() == 2) {
        return ',';
      }
    }
    const bool indexed = counts_up(pairs.size(), [&](std::size_t i) { return number_in(pairs[i][0]); });
    const bool varies =
        std::any_of(pairs.begin(), pairs.end(), [&](const Cells& c) { return c.back() != pairs[0].back(); });
    return indexed && varies && pairs[0].size() == 2 ? ',' : ' ';
  }

  /// Data starts at the first line from which on all lines have their numbers where the middle one has them.
  void read_rows() {
    const auto kinds = [&](std::size_t line) {
      std::vector<bool> numeric;
      for (const std::string& cell : cells_of(lines_[line].text, separator_))
        numeric.push_back(number_in(cell).has_value());
      return numeric;
    };
    const std::vector<bool> model = kinds(lines_.size() / 2);
    const auto is_title = [&](std::size_t line) {
      const std::vector<bool> numeric = kinds(line);
      const bool words = std::count(numeric.begin(), numeric.end(), false) > 0;
      const Cells cells = cells_of(lines_[line].text, separator_);
      return !has_number(cells) || (numeric != model && words && !numeric[0]);
    };
    while (first_row_ < lines_.size() && is_title(first_row_)) ++first_row_;
    if (first_row_ == lines_.size()) throw InputError(name_ + " holds no numbers");
    header_ = cells_of(lower_case(first_row_ > 0 ? lines_[first_row_ - 1].text : comment_), separator_);
    for (std::size_t line = first_row_; line < lines_.size(); ++line) {
      rows_.push_back(cells_of(lines_[line].text, separator_));
      if (rows_.back().size() != width()) {
        fail(rows_.size() - 1, fmt::format("'{}' has {} values, but the lines above have {}",
                                           lines_[line].text.substr(0, 60), rows_.back().size(), width()));
      }
    }
  }

  std::string name_;
  std::vector<Line> lines_;
  std::string_view comment_;
  char separator_ = ' ';
  std::size_t first_row_ = 0;
  Cells header_;
  std::vector<Cells> rows_;
};

bool mentions(const std::string& text, std::initializer_list<const char*> words) {
  return std::any_of(words.begin(), words.end(),
                     [&](const char* word) { return text.find(word) != std::string::npos; });
}

std::size_t angle_column(const Table& table) {
  std::vector<std::size_t> named;
  std::vector<std::size_t> numeric;
  for (std::size_t column = 0; column < table.width(); ++column) {
    const bool headed = table.header().size() == table.width();
    if (headed && mentions(table.header()[column], {"angle", "theta", "deg", "winkel", "rotation"}))
      named.push_back(column);
    if (table.maybe(0, column)) numeric.push_back(column);
  }
  if (named.size() == 1) return named[0];

  const bool indexed = counts_up(table.rows().size(), [&](std::size_t row) { return table.maybe(row, numeric[0]); });
  if (numeric.size() == 2 && indexed) return numeric[1];
  if (numeric.size() == 1) {
    const bool counted = indexed && numeric[0] < table.header().size() &&
                         mentions(table.header()[numeric[0]], {"index", "frame", "number"});
    if (counted) table.fail(0, "the only column of numbers is an index; the angles are missing");
    return numeric[0];
  }
  table.fail(0, fmt::format("there are {} columns of numbers; put a header above them that calls one 'angle'",
                            numeric.size()));
}

}  // namespace

std::vector<double> parse_angles(std::string_view text, const std::string& name) {
  const Table table(text, name);
  const bool one_line = table.rows().size() == 1;
  const std::size_t column = one_line ? 0 : angle_column(table);
  const std::string title = table.header().size() == table.width() ? table.header()[column]
                                                                   : fmt::format("{}", fmt::join(table.header(), " "));
  const bool in_radians =
      (mentions(title, {"radian", "(rad)", "_rad"}) || title.ends_with("rad")) && !mentions(title, {"deg", "grad"});
  std::vector<double> angles(one_line ? table.width() : table.rows().size());
  for (std::size_t i = 0; i < angles.size(); ++i) {
    const double value = one_line ? table.at(0, i) : table.at(i, column);
    angles[i] = in_radians ? degrees(value) : value;
  }
  return angles;
}

std::vector<double> parse_vectors(std::string_view text, const std::string& name) {
  const Table table(text, name);
  const bool indexed =
      table.width() == 13 && counts_up(table.rows().size(), [&](std::size_t row) { return table.maybe(row, 0); });
  if (table.width() != 12 && !indexed) {
    table.fail(0, fmt::format("a view needs 12 numbers (source, detector centre, column step, row step), not {}",
                              table.width()));
  }
  std::vector<double> numbers;
  for (std::size_t row = 0; row < table.rows().size(); ++row) {
    for (std::size_t column = indexed ? 1 : 0; column < table.width(); ++column)
      numbers.push_back(table.at(row, column));
  }
  return numbers;
}

}  // namespace tomonest::io
