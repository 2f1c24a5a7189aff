#include <map>
#include <string>

#include "io/text/text_file.hpp"
#include "io/text/words.hpp"
#include "reconstruction/core/text.hpp"

namespace tomonest::io {

std::optional<double> millimetres_in(std::string_view unit) {
  // The names are those of OME-NGFF. Unicode has two micro signs and two signs for the angstrom, and ImageJ escapes
  // both.
  static const std::map<std::string, double> lengths{{"yoctometer", 1e-21},
                                                     {"zeptometer", 1e-18},
                                                     {"attometer", 1e-15},
                                                     {"femtometer", 1e-12},
                                                     {"picometer", 1e-9},
                                                     {"pm", 1e-9},
                                                     {"angstrom", 1e-7},
                                                     {"\u00C5", 1e-7},
                                                     {"\u212B", 1e-7},
                                                     {"\\u00c5", 1e-7},
                                                     {"nanometer", 1e-6},
                                                     {"nm", 1e-6},
                                                     {"micrometer", 1e-3},
                                                     {"micron", 1e-3},
                                                     {"um", 1e-3},
                                                     {"\u00B5m", 1e-3},
                                                     {"\u03BCm", 1e-3},
                                                     {"\\u00b5m", 1e-3},
                                                     {"millimeter", 1},
                                                     {"mm", 1},
                                                     {"centimeter", 10},
                                                     {"cm", 10},
                                                     {"decimeter", 100},
                                                     {"dm", 100},
                                                     {"meter", 1e3},
                                                     {"m", 1e3},
                                                     {"hectometer", 1e5},
                                                     {"kilometer", 1e6},
                                                     {"megameter", 1e9},
                                                     {"gigameter", 1e12},
                                                     {"terameter", 1e15},
                                                     {"petameter", 1e18},
                                                     {"exameter", 1e21},
                                                     {"zettameter", 1e24},
                                                     {"yottameter", 1e27},
                                                     {"inch", 25.4},
                                                     {"in", 25.4},
                                                     {"foot", 304.8},
                                                     {"yard", 914.4},
                                                     {"mile", 1609344},
                                                     {"parsec", 3.0856775814913673e19}};
  std::string name = lower_case(trim(unit));
  if (name.size() > 3 && name.ends_with('s')) name.pop_back();
  if (name.ends_with("metre")) name.replace(name.size() - 2, 2, "er");
  const auto found = lengths.find(name);
  return found == lengths.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace tomonest::io
