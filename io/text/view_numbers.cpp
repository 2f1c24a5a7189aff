#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/text/table.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest::io {
namespace {

/// As in "7,00": whole numbers with a decimal comma, and not an index beside each.
bool has_decimal_commas(const Table& table) {
  for (Index row = 0; row < table.rows(); ++row) {
    if (number_in(table.row(row).back()) != 0.0) return false;
  }
  return table.separator() == ',' && table.width() == 2;
}

/// The one that a header calls `view` or `views`. Nothing else could tell a spoilt first value from one more title.
std::optional<Index> named_column(const Table& table) {
  for (Index row = -table.titles(); row < 0; ++row) {
    const Cells names = table.row(row);
    const auto name = std::ranges::find_if(
        names, [](std::string_view cell) { return lower_case(cell) == "view" || lower_case(cell) == "views"; });
    if (name == names.end() || (table.separator() == ' ' && std::ssize(names) != table.width())) continue;
    if (row < -1)
      table.fail(row + 1, fmt::format("'{}' is not the number of a view", table.text(row + 1).substr(0, 60)));
    if (name - names.begin() >= table.width()) table.fail(0, "the column of views is empty");
    return name - names.begin();
  }
  return std::nullopt;
}

/// Nothing if the numbers stand on one line.
std::optional<Index> column_of_views(const Table& table) {
  const std::optional<Index> named = named_column(table);
  const bool has_one_name = named && table.row(-1).size() == 1;
  if (named && !has_one_name) return named;
  if (table.rows() == 1) return std::nullopt;
  if (has_decimal_commas(table)) return 0;
  if (table.width() > 2 || (table.width() == 2 && !table.counts_up(0)))
    table.fail(0, fmt::format("a line has {} values; name the column of views 'view' in a header", table.width()));
  return table.width() - 1;
}

}  // namespace

std::vector<Index> parse_view_numbers(std::string_view text, const std::string& name) {
  const TableLines lines(text, name);
  const Table table(lines, lines.separators().front());
  const std::optional<Index> column = column_of_views(table);
  std::vector<Index> views;
  for (Index row = 0; row < table.rows(); ++row) {
    const Cells cells = table.row(row);
    if (number_in(table.row(0)[0])) table.number(row, cells[0]);  // which refuses a row of totals
    for (const std::string_view cell : column ? Cells{cells[*column]} : cells) {
      const double number = table.number(row, cell);
      if (!(number >= 0 && number <= kMaxViews) || number != std::floor(number))
        table.fail(row, fmt::format("'{}' is not the number of a view", cell.substr(0, 60)));
      views.push_back(static_cast<Index>(number));
    }
  }
  return views;
}

}  // namespace tomonest::io
