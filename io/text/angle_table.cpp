#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "io/text/heading.hpp"
#include "io/text/table.hpp"
#include "io/text/text_file.hpp"
#include "io/text/words.hpp"
#include "reconstruction/geometry/vec3.hpp"

namespace tomonest::io {
namespace {

/// A title that is no column's own may speak of radians for any reason. Values within a turn in radians confirm it, and
/// those that span a quarter turn in degrees refute it.
constexpr double kMostRadians = 2.1 * kPi;
constexpr double kLeastDegrees = 90;

std::vector<Index> columns_where(const Table& table, const auto& holds) {
  std::vector<Index> columns;
  for (Index column = 0; column < table.width(); ++column) {
    if (holds(column)) columns.push_back(column);
  }
  return columns;
}

Index angle_column(const Table& table, const std::vector<Heading>& headings) {
  const Cells model = table.row(table.rows() / 2);
  const std::vector<Index> numeric = columns_where(table, [&](Index c) { return number_in(model[c]).has_value(); });
  std::vector<Index> named =
      columns_where(table, [&](Index c) { return !headings.empty() && headings[c].names_angles(); });
  // A name says more than a unit does.
  if (std::any_of(named.begin(), named.end(), [&](Index c) { return headings[c].angle; }))
    std::erase_if(named, [&](Index c) { return !headings[c].angle; });
  if (named.size() == 1) return named[0];
  if (named.size() > 1) {
    table.fail(0, fmt::format("the angles may be those of '{}' or of '{}'; rename or remove one of these columns",
                              headings[named[0]].text, headings[named[1]].text));
  }
  if (numeric.empty()) return table.width() - 1;

  const Index last = numeric.back();
  const Heading whole(table.header());
  const Cells names = cells_of(table.header(), table.separator());
  const bool indexed = table.counts_up(numeric[0]);
  if (numeric.size() == 1) {
    const bool counts = indexed && last < std::ssize(names) && Heading(names[last]).index;
    if (counts) table.fail(0, "the only column of numbers is an index; the angles are missing");
    return last;
  }
  const std::vector<Heading> words = headings.empty() ? headings_in(table.header(), ' ') : headings;
  const bool last_is_other =
      headings.empty() ? whole.angle && words.back().other : words[last].other || words[last].index;
  if (numeric.size() == 2 && indexed && !last_is_other) return last;
  table.fail(0, fmt::format("there are {} columns of numbers, and any may hold the angles; put a header above them "
                            "that has a name for each, and calls one 'angle'",
                            numeric.size()));
}

/// The degrees in the unit of `values`.
double unit_of(const Table& table, const std::optional<Heading>& own, const std::vector<double>& values) {
  if (own) return own->unit.value_or(1);
  const Heading title(table.header());
  const auto [low, high] = std::minmax_element(values.begin(), values.end());
  const double unit = title.unit.value_or(1);
  if (unit == 1 || (title.angle && title.words <= 3) || radians(unit * (*high - *low)) <= kMostRadians) return unit;
  if (*high - *low >= kLeastDegrees) return 1;
  table.fail(0, fmt::format("the angles may span {:.4g} degrees, or by the title '{}' {:.4g}; head their column "
                            "'angle (deg)' or 'angle (rad)'",
                            *high - *low, title.text.substr(0, 60), unit * (*high - *low)));
}

/// Below a header that calls a column the angle, a line with as many cells is a row, however spoilt.
void require_sound_first_row(const Table& table) {
  if (table.titles() < 2 || std::ssize(table.row(-1)) != table.width()) return;
  const std::vector<Heading> above = headings_in(table.text(-2), table.separator());
  const Heading last(table.header());
  const bool headed = std::ssize(above) == table.width() &&
                      std::any_of(above.begin(), above.end(), [](const Heading& h) { return h.angle && h.words <= 2; });
  const bool has_digits = table.header().find_first_of(kDigits) != std::string_view::npos || !is_ascii(table.header());
  if (headed && has_digits && !last.angle && !last.unit)
    table.fail(-1, fmt::format("'{}' has a value that is not a number", table.header().substr(0, 60)));
}

std::vector<double> read_angles(const Table& table) {
  require_sound_first_row(table);
  std::vector<double> angles;
  std::optional<Heading> own;
  if (table.rows() == 1) {
    for (const std::string_view cell : table.row(0)) angles.push_back(table.number(0, cell));
  } else {
    const std::vector<Heading> headings = headings_of(table);
    const Index column = angle_column(table, headings);
    for (Index row = 0; row < table.rows(); ++row) angles.push_back(table.number(row, table.row(row)[column]));
    if (!headings.empty() && (table.width() > 1 || headings[0].angle)) own = headings[column];
  }
  const double unit = unit_of(table, own, angles);
  for (double& angle : angles) angle = in_degrees(angle, unit);
  return angles;
}

/// Whether a comma that every line has once could be a separator, and whether it could be a decimal one. Programs write
/// no zero before a whole number. They write all fractions to one length, or none with a zero at its end.
std::pair<bool, bool> roles_of_comma(const Table& table) {
  const std::string_view first = table.row(0)[1];
  bool padded = false;
  bool varies = false;
  bool one_length = true;
  bool shortest = true;
  for (Index row = 0; row < table.rows(); ++row) {
    const std::string_view after = table.row(row)[1];
    padded = padded || (after.size() > 1 && after.starts_with('0') && after[1] != '.');
    varies = varies || after != first;
    one_length = one_length && after.size() == first.size();
    shortest = shortest && (after.size() == 1 || !after.ends_with('0'));
  }
  return {!padded && varies, one_length || shortest};
}

/// One way to cut the lines, and what comes of it.
struct Reading {
  Reading(const TableLines& lines, char separator) {
    try {
      angles = read_angles(table.emplace(lines, separator));
    } catch (const TableError& thrown) {
      error = thrown;
    }
  }

  std::vector<double> take() { return error ? throw TableError(*error) : std::move(angles); }
  std::string start() const {
    return fmt::format("{}", fmt::join(std::span(angles).first(std::min<std::size_t>(angles.size(), 3)), ", "));
  }

  std::optional<Table> table;
  std::vector<double> angles;
  std::optional<TableError> error;
};

/// For lines whose commas may part columns, or may be decimal ones.
std::vector<double> read_with_commas(const TableLines& lines) {
  Reading columns(lines, ',');
  Reading decimals(lines, ' ');
  if (decimals.error)
    return columns.error && decimals.error->line() > columns.error->line() ? decimals.take() : columns.take();
  if (!columns.table || (columns.error && (columns.table->width() != 2 || decimals.table->width() != 1)))
    return decimals.take();
  if (columns.table->width() != 2 || columns.angles == decimals.angles) return columns.take();

  const Heading header(columns.table->header());
  if (!headings_of(*columns.table).empty() && (header.angle || header.index)) return columns.take();
  const bool one_name = header.names_angles() && !headings_of(*decimals.table).empty();
  const auto [may_separate, may_be_decimal] = roles_of_comma(*columns.table);
  if (!may_be_decimal && may_separate && !(one_name && columns.error)) return columns.take();
  if (one_name) return decimals.take();
  if (columns.error || (may_be_decimal && !may_separate)) return decimals.take();
  decimals.table->fail(
      0, fmt::format("with an index before each comma the angles are {}..., and with decimal commas {}...; "
                     "put the header 'index,angle' or 'angle' above them",
                     columns.start(), decimals.start()));
}

}  // namespace

std::vector<double> parse_angles(std::string_view text, const std::string& name) {
  const TableLines lines(text, name);
  const std::vector<char> separators = lines.separators();
  return separators.size() == 1 ? read_angles(Table(lines, separators[0])) : read_with_commas(lines);
}

}  // namespace tomonest::io
