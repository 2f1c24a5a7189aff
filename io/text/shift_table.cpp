#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "io/text/heading.hpp"
#include "io/text/table.hpp"
#include "io/text/text_file.hpp"
#include "io/text/words.hpp"

namespace tomonest::io {
namespace {

/// What some words of a header say.
struct ShiftWords {
  /// In the order in which they are named: 0 for the columns, and 1 for the rows.
  std::vector<int> axes;
  std::optional<double> unit_mm;
  bool in_pixels = false;

  void add(std::string text) {
    for (const std::string_view micro : {"\u00B5", "\u03BC"}) {
      for (std::size_t at = text.find(micro); at != kNowhere; at = text.find(micro))
        text.replace(at, micro.size(), "u");
    }
    bool after_number = false;
    for (const std::string& word : words_of(text)) {
      // In "pixels of 6.5 um", that is not the shifts' unit.
      const bool may_be_unit = !std::exchange(after_number, is_digit(word[0])) && !is_one_of(word, {"in", "pm"});
      if (is_one_of(word, {"col", "cols", "column", "columns", "dx", "du", "horizontal", "u", "x", "xshift"}))
        axes.push_back(0);
      if (is_one_of(word, {"dy", "dv", "row", "rows", "v", "vertical", "y", "yshift"})) axes.push_back(1);
      if (is_one_of(word, {"px", "pix", "pixel", "pixels"})) in_pixels = true;
      if (may_be_unit && millimetres_in(word)) unit_mm = millimetres_in(word);
    }
  }
};

/// A column that holds a part of a Sway.
struct SwayColumn {
  /// Among kShiftColumns.
  std::size_t place = 0;
  /// The degrees or the millimetres in its unit, if it names one.
  std::optional<double> unit;
};

/// With no unit of angle, "turn" may as well count the turns of a helix.
std::optional<SwayColumn> sway_column_of(const Heading& heading) {
  const std::vector<std::string> words = words_of(heading.text);
  for (std::size_t place = 2; place < kShiftColumns.size(); ++place) {
    std::vector<std::string> name = words_of(kShiftColumns[place]);
    const bool is_length = name.back() == "mm";
    name.pop_back();
    if (words.size() < name.size() || !std::equal(name.begin(), name.end(), words.begin())) continue;
    if (!is_length) return heading.unit ? std::optional(SwayColumn{place, heading.unit}) : std::nullopt;
    ShiftWords said;
    said.add(heading.text);
    return SwayColumn{place, said.unit_mm};
  }
  return std::nullopt;
}

/// Of one column, or of the table as a whole.
struct ShiftHeading {
  ShiftWords words;
  /// It names the view, by its number, its angle or its time.
  bool is_label = false;
  std::optional<SwayColumn> sway;
};

/// One for each column, and last that of the lines which do not have a word above each.
std::vector<ShiftHeading> shift_headings(const TableLines& lines, const Table& table) {
  std::vector<std::string_view> titles{lines.comment};
  for (Index row = -table.titles(); row < 0; ++row) titles.push_back(table.text(row));
  std::vector<ShiftHeading> found(table.width() + 1);
  for (const std::string_view title : titles) {
    const std::vector<Heading> headings = headings_in(title, table.separator());
    const bool names_columns = std::ssize(headings) == table.width();
    if (!names_columns) found.back().words.add(std::string(title));
    for (Index column = 0; names_columns && column < table.width(); ++column) {
      const Heading& heading = headings[column];
      if (!found[column].sway) found[column].sway = sway_column_of(heading);
      if (found[column].sway) continue;
      found[column].words.add(heading.text);
      found[column].is_label |= found[column].words.axes.empty() && (heading.index || heading.angle || heading.other);
    }
  }
  return found;
}

/// For the columns' shift and the rows': the column that holds it, if any does.
using ShiftColumns = std::array<std::optional<Index>, 2>;

/// Where the header names just one column for each direction, any others may stand beside them.
std::optional<ShiftColumns> named_columns(const Table& table, const std::vector<ShiftHeading>& headings) {
  std::array<std::vector<Index>, 2> named;
  for (Index column = 0; column < table.width(); ++column) {
    const std::vector<int>& axes = headings[column].words.axes;
    if (!axes.empty()) named[axes[0]].push_back(column);
  }
  if (named[0].size() != 1 || named[1].size() != 1) return std::nullopt;
  return ShiftColumns{named[0][0], named[1][0]};
}

/// The first column must not pass for a shift because the last is empty, and no heading may lose its column that way.
void check_last_column(const Table& table) {
  const std::vector<Heading> headings = headings_in(table.header(), table.separator());
  if (table.separator() == ' ' || std::ssize(headings) != table.width() + 1) return;
  const bool ends_in_shifts =
      table.width() == 2 ? !headings[0].index && !headings[0].angle : table.width() == 3 && table.counts_up(0);
  if (!ends_in_shifts) table.fail(0, "the header's last column has no values");
}

/// A column of views' numbers must count up.
void check_view_numbers(const Table& table, const std::vector<ShiftHeading>& columns) {
  const std::vector<Heading> headings = headings_in(table.header(), table.separator());
  for (Index column = 0; std::ssize(headings) == table.width() && column < table.width(); ++column) {
    if (headings[column].index && columns[column].is_label && !table.counts_up(column))
      table.fail(0, "the views' numbers do not rise by one from line to line");
  }
}

/// Of a table whose last two columns are the shifts, or a view's label and one shift.
ShiftColumns last_columns(const Table& table, const std::vector<ShiftHeading>& headings) {
  check_last_column(table);
  require_width(table, 2, "columns and rows");
  const Index first = table.width() - 2;
  const auto axis_of = [&](Index column) {
    const std::vector<int>& axes = headings[column].words.axes;
    return axes.empty() ? std::nullopt : std::optional(axes[0]);
  };
  const std::vector<int>& loose = headings.back().words.axes;
  const bool names_both = std::ranges::count(loose, 0) > 0 && std::ranges::count(loose, 1) > 0;
  // No sample moves by one pixel in each view.
  constexpr Index kFewestToCount = 4;
  const auto is_label = [&](Index column) {
    const bool counts = first == 0 && !names_both && table.rows() >= kFewestToCount && table.counts_up(column);
    return !axis_of(column) && (headings[column].is_label || counts);
  };
  if (is_label(first) || is_label(first + 1)) {
    const Index column = is_label(first) ? first + 1 : first;
    if (!axis_of(column))
      table.fail(0,
                 "one column names the views, and nothing says which shift the other is; call it dx or dy in a header");
    ShiftColumns columns;
    columns[*axis_of(column)] = column;
    return columns;
  }
  if (axis_of(first) && axis_of(first) == axis_of(first + 1)) table.fail(0, "the header names one direction twice");
  const bool rows_first =
      axis_of(first) == 1 || axis_of(first + 1) == 0 || (!axis_of(first) && names_both && loose[0] == 1);
  return {rows_first ? first + 1 : first, rows_first ? first : first + 1};
}

/// A unit that stands anywhere in the header holds for a column that has none.
std::optional<double> shift_unit(const Table& table, const std::vector<ShiftHeading>& headings, Index column) {
  std::vector<const ShiftHeading*> nearest{&headings[column], &headings.back()};
  for (const ShiftHeading& heading : headings) nearest.push_back(&heading);
  for (const ShiftHeading* heading : nearest) {
    const ShiftWords& words = heading->words;
    if (words.in_pixels && words.unit_mm) table.fail(0, "the header names both pixels and a length as the unit");
    if (!heading->is_label && (words.in_pixels || words.unit_mm)) return words.unit_mm;
  }
  return std::nullopt;
}

/// Returns whether there are any.
bool read_sways(const Table& table, const std::vector<ShiftHeading>& headings, ShiftRows& rows) {
  std::vector<std::size_t> seen;
  for (Index column = 0; column < table.width(); ++column) {
    if (!headings[column].sway) continue;
    const auto [place, unit] = *headings[column].sway;
    if (!unit)
      table.fail(0, fmt::format("the stage's position needs a unit of length, as in {}", kShiftColumns[place]));
    if (std::ranges::count(seen, place) > 0)
      table.fail(0, fmt::format("the header names {} twice", kShiftColumns[place]));
    seen.push_back(place);
    for (Index row = 0; row < table.rows(); ++row) rows[row][place] = *unit * table.number(row, table.row(row)[column]);
  }
  return !seen.empty();
}

}  // namespace

ShiftTable parse_shifts(std::string_view text, const std::string& name) {
  const TableLines lines(text, name);
  const Table table = table_of_numbers(lines, 2);
  const std::vector<ShiftHeading> headings = shift_headings(lines, table);
  check_view_numbers(table, headings);
  const std::optional<ShiftColumns> named = named_columns(table, headings);
  ShiftTable found{.shifts = ShiftRows(table.rows())};
  if (read_sways(table, headings, found.shifts) && !named)
    table.fail(0, "beside a turn, a tip or a stage's position, the header must name one dx and one dy");
  const ShiftColumns columns = named ? *named : last_columns(table, headings);
  for (int axis = 0; axis < 2; ++axis) {
    const std::optional<Index> column = columns[axis];
    if (!column) continue;
    found.unit_mm[axis] = shift_unit(table, headings, *column);
    for (Index row = 0; row < table.rows(); ++row) found.shifts[row][axis] = table.number(row, table.row(row)[*column]);
  }
  return found;
}

std::string format_shifts(const ShiftRows& rows) {
  const std::vector<std::size_t> used = used_columns(rows);
  const auto line_of = [&](const auto& cells) {
    std::string line;
    for (const std::size_t column : used) line += fmt::format("{}{}", column == 0 ? "" : " ", cells[column]);
    return line + "\n";
  };
  std::string text = used.size() > 2 ? "# " + line_of(kShiftColumns) : "";
  for (const ShiftRow& row : rows) text += line_of(row);
  return text;
}

}  // namespace tomonest::io
