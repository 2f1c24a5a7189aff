#include <fmt/format.h>

#include <cmath>

#include "io/text/table.hpp"

namespace tomonest::io {
namespace {

/// As in "7,00": whole numbers with a decimal comma, and not an index beside each.
bool has_decimal_commas(const Table& table) {
  for (Index row = 0; row < table.rows(); ++row) {
    if (number_in(table.row(row).back()) != 0.0) return false;
  }
  return table.separator() == ',' && table.width() == 2;
}

}  // namespace

std::vector<Index> parse_view_numbers(std::string_view text, const std::string& name) {
  const TableLines lines(text, name);
  const Table table(lines, lines.separators().front());
  const bool is_column = table.rows() > 1;
  const bool is_decimal = is_column && has_decimal_commas(table);
  if (is_column && !is_decimal) require_width(table, 1, "its own, counted from 0");
  std::vector<Index> views;
  for (Index row = 0; row < table.rows(); ++row) {
    const Cells cells = table.row(row);
    for (const std::string_view cell : is_column ? Cells{is_decimal ? cells.front() : cells.back()} : cells) {
      const double number = table.number(row, cell);
      if (!(number >= 0 && number <= kMaxViews) || number != std::floor(number))
        table.fail(row, fmt::format("'{}' is not the number of a view", cell.substr(0, 60)));
      views.push_back(static_cast<Index>(number));
    }
  }
  return views;
}

}  // namespace tomonest::io
