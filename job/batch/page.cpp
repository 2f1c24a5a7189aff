#include <fmt/format.h>
#include <yaml-cpp/binary.h>

#include <algorithm>
#include <optional>
#include <pugixml.hpp>
#include <sstream>

#include "io/formats/png.hpp"
#include "job/batch/results.hpp"
#include "reconstruction/core/finding.hpp"
#include "volume/greys.hpp"

namespace tomonest {
namespace {

using Element = pugi::xml_node;
using Slices = std::vector<SmallSlice>;

constexpr const char* kStyle = R"(
body { font: 15px/1.4 system-ui, sans-serif; margin: 24px; color: #1c2128; background: #f4f5f7; overflow-wrap: anywhere; }
h1 { font-size: 22px; margin: 0 0 4px; }
h2 { font-size: 16px; margin: 0; white-space: pre-wrap; }
p, ul { margin: 6px 0; }
ul { padding-left: 20px; }
main { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(420px, 100%), 1fr)); gap: 14px; margin-top: 16px; }
section, nav { background: white; padding: 12px; border-radius: 6px; border-left: 6px solid #c5cad3; }
nav { margin-top: 12px; }
section:target { outline: 3px solid #0b5cad; }
.failed { border-left-color: #c62828; }
.findings { border-left-color: #e08600; }
.error { color: #b01c1c; }
.finding { color: #8a4b00; }
.cure { color: #1b6e3c; }
.note, figcaption { color: #555e6b; font-size: 13px; }
.slices { display: flex; gap: 6px; align-items: flex-start; margin-top: 6px; }
figure { margin: 0; min-width: 0; }
img, svg { display: block; max-width: 100%; }
svg { width: 100%; height: 90px; margin-top: 6px; background: #f4f5f7; fill: none; }
polyline { vector-effect: non-scaling-stroke; }
.dx { stroke: #0b5cad; color: #0b5cad; }
.dy { stroke: #b35900; color: #b35900; }
)";

/// pugixml keeps the text from being read as markup.
Element add(Element parent, const char* tag, const std::string& text = "", const std::string& kind = "") {
  Element element = parent.append_child(tag);
  if (!kind.empty()) element.append_attribute("class") = kind.c_str();
  if (!text.empty()) element.text() = text.c_str();
  return element;
}

Slices those_that(const Slices& slices, bool show_cure) {
  Slices some;
  std::ranges::copy_if(slices, std::back_inserter(some),
                       [&](const SmallSlice& slice) { return slice.shows_cure == show_cure; });
  return some;
}

GreyRange greys_of(const Slices& slices) {
  std::vector<float> all;
  for (const SmallSlice& slice : slices) all.insert(all.end(), slice.values.begin(), slice.values.end());
  return robust_range(std::move(all));
}

/// A spoilt scan's streaks would dim all the others.
std::optional<GreyRange> shared_greys(const Json& scans, const std::vector<Slices>& slices) {
  std::optional<GreyRange> all;
  for (std::size_t i = 0; i < slices.size(); ++i) {
    if (slices[i].empty() || needs_a_look(scans[i])) continue;
    const GreyRange own = greys_of(those_that(slices[i], false));
    all = {std::min(own.low, all.value_or(own).low), std::max(own.high, all.value_or(own).high)};
  }
  return all;
}

void add_picture(Element parent, const SmallSlice& slice, GreyRange greys) {
  std::vector<std::uint8_t> pixels;
  for (const float value : slice.values) pixels.push_back(std::isfinite(value) ? greys.grey_of(value) : 0);
  const std::string png = io::encode_grey_png(pixels.data(), slice.columns, slice.rows);
  const std::string text = YAML::EncodeBase64(reinterpret_cast<const unsigned char*>(png.data()), png.size());
  const Element figure = add(parent, "figure");
  Element image = add(figure, "img");
  image.append_attribute("alt") = ((slice.shows_cure ? "the slice " : "the slice at ") + slice.label).c_str();
  image.append_attribute("src") = ("data:image/png;base64," + text).c_str();
  add(figure, "figcaption", slice.label);
}

void add_pictures(Element section, const Slices& slices, GreyRange greys) {
  const Element row = add(section, "div", "", "slices");
  for (const SmallSlice& slice : slices) add_picture(row, slice, greys);
}

/// `shifts` is the value of `geometry.shifts`.
void add_motion_plot(Element section, const Json& shifts) {
  constexpr std::size_t kMostPoints = 1000;
  const std::size_t views = shifts["dx"].size();
  const Element figure = add(section, "figure");
  Element plot = add(figure, "svg");
  const Element caption = add(figure, "figcaption");
  double reach = 0;
  for (const char* name : {"dx", "dy"}) {
    std::string points;
    for (std::size_t view = 0; view < views; view += ceil_div(views, kMostPoints)) {
      const double shift = shifts[name][view];
      points += fmt::format("{},{:.2f} ", view, -shift);
      reach = std::max(reach, std::abs(shift));
    }
    add(plot, "polyline", "", name).append_attribute("points") = points.c_str();
    add(caption, "span", fmt::format("{} ", name), name);
  }
  add(caption, "span", fmt::format("against the view, from -{0:.2f} to {0:.2f} pixels", reach));
  plot.append_attribute("viewBox") = fmt::format("0 {} {} {}", -reach, views - 1, 2 * reach).c_str();
  plot.append_attribute("preserveAspectRatio") = "none";
}

/// Those that every scan with a volume has.
std::vector<Json> shared_warnings(const Json& scans) {
  std::optional<std::vector<Json>> shared;
  for (const Json& scan : scans) {
    if (!scan.contains("volume")) continue;
    const Json& own = scan["warnings"];
    if (!shared) shared = own.get<std::vector<Json>>();
    std::erase_if(*shared,
                  [&](const Json& warning) { return std::find(own.begin(), own.end(), warning) == own.end(); });
  }
  return shared.value_or(std::vector<Json>());
}

std::string figures_of(const Json& scan) {
  std::string text = scan["status"] == "kept" ? "finished before" : scan["status"].get<std::string>();
  if (scan.contains("seconds")) text += fmt::format("; {:.2f} s", scan.value("seconds", 0.0));
  if (scan.contains("axis_column")) {
    text += fmt::format("; axis at column {:.2f}, roll {:.2f}\u00B0", scan.value("axis_column", 0.0),
                        scan.value("roll_deg", 0.0));
  }
  return text;
}

std::string faults_of(const Json& scan) {
  if (scan["findings"].empty()) return "failed";
  std::vector<std::string> kinds;
  for (const Json& finding : scan["findings"]) kinds.push_back(finding["kind"]);
  return fmt::format("{}{}", scan["status"] == "failed" ? "withheld for " : "", fmt::join(kinds, ", "));
}

void add_overview(Element body, const Json& report, const std::vector<Json>& shared) {
  const Json& scans = report["scans"];
  const auto count = [&](const char* status) {
    return std::count_if(scans.begin(), scans.end(), [&](const Json& scan) { return scan["status"] == status; });
  };
  add(body, "h1", "tomonest batch");
  std::string text = fmt::format("{} scans by {}: {} done, {} finished before, {} failed", scans.size(),
                                 report.value("config", ""), count("done"), count("kept"), count("failed"));
  if (count("waiting") > 0) text += fmt::format(", {} not yet run", count("waiting"));
  add(body, "p", text + fmt::format(", in {:.1f} s.", report.value("seconds", 0.0)));
  if (const Json& range = report["range"]; !range.is_null())
    add(body, "p",
        fmt::format("All volumes store the range {:.4g} to {:.4g}.", range[0].get<double>(), range[1].get<double>()));
  for (const Json& warning : shared) add(body, "p", "All scans: " + warning.get<std::string>(), "note");

  const std::size_t flagged = report["flagged"].size();
  const Element nav = add(body, "nav", "", flagged > 0 ? "findings" : "");
  add(nav, "h2", flagged > 0 ? fmt::format("{} to look at", flagged) : "No scan has failed, or has a finding");
  const Element list = add(nav, "ul");
  for (std::size_t i = 0; i < scans.size(); ++i) {
    if (!needs_a_look(scans[i])) continue;
    const Element item = add(list, "li");
    add(item, "a", scans[i]["name"]).append_attribute("href") = fmt::format("#scan-{}", i).c_str();
    add(item, "span", ": " + faults_of(scans[i]));
  }
}

void add_notes(Element section, const Json& scan, const std::vector<Json>& shared) {
  if (scan.contains("error")) add(section, "p", scan["error"], "error");
  for (const Json& finding : scan["findings"])
    add(section, "p", fmt::format("{}: {}", finding.value("kind", ""), finding.value("message", "")), "finding");
  for (const Json& cure : scan["cures"])
    add(section, "p", fmt::format("cured {}: {}", cure.value("kind", ""), cure.value("message", "")), "cure");
  for (const Json& warning : scan["warnings"]) {
    if (std::ranges::count(shared, warning) == 0) add(section, "p", "warning: " + warning.get<std::string>());
  }
}

}  // namespace

std::string batch_page(const Json& raw_report, const std::vector<Slices>& slices, bool one_range) {
  // As its JSON has it, with names that are UTF-8.
  const Json report = Json::parse(to_text(raw_report));
  const Json& scans = report["scans"];
  pugi::xml_document document;
  Element html = add(document, "html");
  html.append_attribute("lang") = "en";
  const Element head = add(html, "head");
  add(head, "meta").append_attribute("charset") = "utf-8";
  Element viewport = add(head, "meta");
  viewport.append_attribute("name") = "viewport";
  viewport.append_attribute("content") = "width=device-width";
  add(head, "title", "tomonest batch");
  add(head, "style", kStyle);

  const Element body = add(html, "body");
  const std::vector<Json> shared = shared_warnings(scans);
  add_overview(body, report, shared);
  const std::optional<GreyRange> common = one_range ? shared_greys(scans, slices) : std::nullopt;
  const Element cards = add(body, "main");
  for (std::size_t i = 0; i < scans.size(); ++i) {
    const Json& scan = scans[i];
    Element section = add(cards, "section", "",
                          scan["status"] == "failed" ? "failed"
                          : needs_a_look(scan)       ? "findings"
                                                     : "");
    section.append_attribute("id") = fmt::format("scan-{}", i).c_str();
    add(section, "h2", scan["name"]);
    add(section, "p", figures_of(scan), "note");
    if (!slices[i].empty()) {
      const Slices of_volume = those_that(slices[i], false);
      const GreyRange greys = common ? *common : greys_of(of_volume);
      add_pictures(section, of_volume, greys);
      add(section, "p", fmt::format("black {:.3g}, white {:.3g} {}", greys.low, greys.high, scan.value("unit", "")),
          "note");
    }
    for (const Json& cure : scan["cures"]) {
      if (cure["kind"] == name_of(Fault::motion)) add_motion_plot(section, cure["keys"]["geometry.shifts"]);
    }
    if (const Slices of_cure = those_that(slices[i], true); !of_cure.empty())
      add_pictures(section, of_cure, greys_of(of_cure));
    add_notes(section, scan, shared);
  }
  std::ostringstream text;
  document.save(text, "", pugi::format_raw | pugi::format_no_declaration | pugi::format_no_empty_element_tags);
  return std::string(kPageStart) + text.str() + "\n";
}

}  // namespace tomonest
