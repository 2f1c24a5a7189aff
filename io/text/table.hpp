#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reconstruction/core/error.hpp"
#include "reconstruction/core/index.hpp"
#include "reconstruction/geometry/shift_rows.hpp"

namespace tomonest::io {

struct TableLine {
  /// Counted from 1.
  Index number = 0;
  std::string_view text;
};

/// The lines of a text that hold something, without their comments. The text must outlive them.
struct TableLines {
  /// `file` is for messages. Far more lines than a scan can have views are refused.
  TableLines(std::string_view text, std::string file);

  /// The separators that the middle line allows, which is data whatever stands above or below. ' ' stands for runs of
  /// spaces, tabs and colons. Where a comma is no separator, it is a decimal one.
  std::vector<char> separators() const;

  std::string name;
  std::vector<TableLine> lines;
  /// The last comment above the first line.
  std::string_view comment;
};

/// It knows how far a reading came.
class TableError : public InputError {
 public:
  TableError(const std::string& name, Index line, const std::string& message);
  Index line() const { return line_; }

 private:
  Index line_;
};

using Cells = std::vector<std::string_view>;

/// Quotes keep separators as text. Empty cells at the end are dropped.
Cells cells_of(std::string_view line, char separator);

/// A comma in it is a decimal one.
std::optional<double> number_in(std::string_view cell);

/// Lines cut at one separator. Its rows are cut again each time that they are asked for, so it takes little memory.
class Table {
 public:
  /// Throws unless all rows have one width.
  Table(const TableLines& lines, char separator);

  char separator() const { return separator_; }
  Index rows() const { return std::ssize(lines_.lines) - first_row_; }
  Index width() const { return width_; }
  /// The line above the first row, or else the comment there.
  std::string_view header() const;
  /// Titles are the rows from -titles() to -1.
  Index titles() const { return first_row_; }
  std::string_view text(Index row) const { return lines_.lines[first_row_ + row].text; }
  Cells row(Index row) const { return cells_of(text(row), separator_); }

  /// Throws for a cell that is no number.
  double number(Index row, std::string_view cell) const;
  /// Its values rise by one from row to row.
  bool counts_up(Index column) const;
  [[noreturn]] void fail(Index row, const std::string& message) const;

 private:
  const TableLines& lines_;
  char separator_;
  Index first_row_ = 0;
  Index width_ = 0;
};

/// `count` numbers are expected in a line. That tells a decimal comma from a separator.
Table table_of_numbers(const TableLines& lines, Index count);
/// Throws unless a line has `count` cells, after an index if there is one. `meaning` says what they are.
void require_width(const Table& table, Index count, const char* meaning);

/// Reads twelve numbers a line.
std::vector<double> parse_vectors(std::string_view text, const std::string& name);

/// Reads the numbers of views, from one line or one column.
std::vector<Index> parse_view_numbers(std::string_view text, const std::string& name);

/// Reads angles by the rules of docs/formats.md, and returns degrees. `name` is for messages.
std::vector<double> parse_angles(std::string_view text, const std::string& name);

struct ShiftTable {
  ShiftRows shifts;
  /// Millimetres in the unit of the first two columns. Absent for pixels.
  std::array<std::optional<double>, 2> unit_mm;
};

/// Reads two numbers a line. A header may name their order and their unit, or say that one is the view's number.
/// It may also name the columns of a Sway.
ShiftTable parse_shifts(std::string_view text, const std::string& name);

/// The columns that are used, with blanks between them. If there are over two, a comment names them.
std::string format_shifts(const ShiftRows& rows);

}  // namespace tomonest::io
