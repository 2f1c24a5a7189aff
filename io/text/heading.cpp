#include "io/text/heading.hpp"

#include "io/text/words.hpp"
#include "reconstruction/geometry/vec3.hpp"

namespace tomonest::io {
namespace {

std::optional<double> degrees_in(std::string_view unit) {
  if (is_one_of(unit, {"deg", "degs", "degree", "degrees", "grad"})) return 1;
  if (is_one_of(unit, {"rad", "rads", "radian", "radians"})) return degrees(1);
  if (is_one_of(unit, {"mrad", "milliradian", "milliradians"})) return degrees(1e-3);
  if (is_one_of(unit, {"mdeg", "millidegree", "millidegrees"})) return 1e-3;
  return std::nullopt;
}

/// Blanks also part a name from its unit, and the words of one name.
std::vector<std::string> join_units(std::string_view header, const Cells& cells) {
  std::vector<std::string> names;
  bool open = false;
  for (const std::string_view cell : cells) {
    const bool bracketed = cell.starts_with('(') || (cell.data() > header.data() && *(cell.data() - 1) == '[');
    const std::vector<std::string> words = words_of(cell);
    const std::string word = words.size() == 1 ? words[0] : "";
    const bool continues = open || bracketed || words.empty() || word == "in" || degrees_in(word);
    if (names.empty() || !continues) names.emplace_back();
    names.back() += (names.back().empty() ? "" : " ") + std::string(cell);
    open = is_one_of(word, {"in", "rotation"});
  }
  return names;
}

}  // namespace

Heading::Heading(std::string_view written) : text(written) {
  if (text.find("\u00B0") != std::string::npos) unit = 1;
  for (const std::string& whole : words_of(written)) {
    ++words;
    std::string_view word = whole;
    for (const std::string_view name : {"angles", "angle", "theta", "winkel", "rotation"}) {
      const std::size_t at = word.find(name);
      if (at == std::string_view::npos) continue;
      angle = true;
      word.remove_prefix(at + name.size());
    }
    if (degrees_in(word) && unit != 1) unit = degrees_in(word);
    index = index || is_one_of(word, {"index", "idx", "number", "no", "nr", "id"}) ||
            (text.size() == whole.size() && is_one_of(whole, {"frame", "projection", "proj", "view", "image"}));
    other = other || is_one_of(word, {"time", "timestamp", "zeit", "current", "exposure", "intensity", "temperature",
                                      "speed", "velocity", "error"});
  }
}

std::vector<Heading> headings_in(std::string_view header, char separator) {
  const Cells cells = cells_of(header, separator);
  std::vector<std::string> names(cells.begin(), cells.end());
  if (separator == ' ') names = join_units(header, cells);
  // "Angle, degrees" is one name.
  const bool with_unit =
      names.size() == 2 && Heading(names[0]).angle && Heading(names[1]).unit && Heading(names[1]).words == 1;
  if (with_unit) names = {std::string(header)};
  return {names.begin(), names.end()};
}

std::vector<Heading> headings_of(const Table& table) {
  std::vector<Heading> headings = headings_in(table.header(), table.separator());
  if (std::ssize(headings) != table.width()) headings.clear();
  return headings;
}

}  // namespace tomonest::io
