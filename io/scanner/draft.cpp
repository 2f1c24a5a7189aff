#include "io/scanner/draft.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/config/config.hpp"
#include "io/config/field.hpp"
#include "io/config/keys.hpp"
#include "io/text/text_file.hpp"

namespace tomonest::io {
namespace {

constexpr std::string_view kGuess = "GUESS: ";

}  // namespace

Draft::Draft(const fs::path& config) : folder_(fs::weakly_canonical(fs::absolute(config).parent_path())) {}

void Draft::set(const std::string& key, Node value, std::string comment) {
  const auto found =
      std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) { return entry.key == key; });
  Entry& entry = found != entries_.end() ? *found : entries_.emplace_back();
  remarks_[key] = std::move(comment);
  entry = {.key = key, .value = std::move(value)};
}

void Draft::guess(const std::string& key, Node value, const std::string& reason) {
  set(key, std::move(value), std::string(kGuess) + reason);
}

void Draft::unknown(const std::string& key, const std::string& what) {
  set(key, Node::word(std::string(kFillIn)), what);
}

void Draft::number(const std::string& key, std::optional<double> value, const std::string& source,
                   const std::string& what) {
  if (!value) return unknown(key, what);
  // Twelve digits drop the rounding that a change of unit leaves.
  set(key, Node::number(parse_number(fmt::format("{:.12g}", *value)).value_or(*value)), source);
}

void Draft::leave_to_alignment() {
  set("geometry.axis_column", Node::word("auto"), "auto finds it in the data; tomonest align --write fixes it");
  set("geometry.roll_deg", Node::word("auto"));
}

void Draft::align_if_it_can(const std::vector<double>& angles_deg, Index columns) {
  constexpr double kLeastArcDeg = 175;
  const auto [low, high] = std::minmax_element(angles_deg.begin(), angles_deg.end());
  if (angles_deg.empty() || *high - *low >= kLeastArcDeg) return leave_to_alignment();
  guess("geometry.axis_column", Node::number(0.5 * static_cast<double>(columns - 1)),
        "the middle; the arc is too short for align, so try preview --sweep");
}

void Draft::offer_paganin(std::optional<double> energy_kev, std::optional<double> distance_mm) {
  for (const auto& [key, value] : {std::pair{"energy_kev", energy_kev}, {"distance_mm", distance_mm}}) {
    // Files keep these in float32.
    if (value) offered_.items.emplace_back(Node::word(fmt::format("{:.7g}", *value))).key = key;
  }
  if (offered_.items.empty()) return;
  Node example = offered_;
  example.items.insert(example.items.begin(), Node::word("YOURS"))->key = "delta_beta";
  set("corrections.paganin", Node::word("off"), "for phase contrast: " + example.to_flow());
}

void Draft::complete_paganin() {
  const Node* given = value("corrections.paganin");
  if (given == nullptr || given->kind != Node::Kind::map) return;
  Node whole = *given;
  for (const Node& item : offered_.items) {
    if (whole.find(item.key) == nullptr) whole.items.push_back(item);
  }
  set("corrections.paganin", whole);
}

void Draft::orient(Orientation stated) {
  if (stated == Orientation{}) return;
  Node flips = Node::list({});
  for (const std::string& name : stated.flips()) flips.items.push_back(Node::word(name));
  if (stated.transpose) set("projections.transpose", Node::word("true"));
  set("projections.flip", flips, "the orientation that the file states");
}

void Draft::without_flats(const std::vector<std::string>& suspects, const std::string& reason) {
  if (suspects.empty()) return guess("projections.white_level", Node::word("auto"), reason);
  unknown("projections.flats", "or delete this line, and add white_level: auto");
  warnings.push_back(
      fmt::format("these look like flats, and none is clearly this scan's: {}", fmt::join(suspects, ", ")));
}

void Draft::forget_guess_at_air() {
  if (std::ranges::count(guessed_keys(), "projections.white_level") > 0) erase("projections.white_level");
  if (std::ranges::count(unknown_keys(), "projections.flats") > 0) erase("projections.flats");
}

void Draft::count_views() {
  const Node* angles = value("geometry.angles_deg");
  if (views == 0 || angles == nullptr || angles->kind != Node::Kind::map || angles->find("count") != nullptr) return;
  Node counted = *angles;
  counted.items.emplace_back(Node::number(static_cast<double>(views))).key = "count";
  set("geometry.angles_deg", counted, remarks_["geometry.angles_deg"]);
}

void Draft::erase(const std::string& key) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.key == key; });
}

Node Draft::path(const fs::path& folder, const std::string& name) const {
  const fs::path whole = fs::weakly_canonical(fs::absolute(folder));
  const fs::path relative = whole.lexically_relative(folder_);
  const bool near = !relative.empty() && !relative.string().starts_with("../..");
  return Node::string(relative == "." ? name : ((near ? relative : whole) / name).string());
}

const Node* Draft::value(const std::string& key) const {
  const auto found =
      std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) { return entry.key == key; });
  return found != entries_.end() ? &found->value : nullptr;
}

std::vector<std::string> Draft::guessed_keys() const {
  std::vector<std::string> keys;
  for (const Entry& entry : entries_) {
    if (remarks_.at(entry.key).starts_with(kGuess)) keys.push_back(entry.key);
  }
  return keys;
}

std::vector<std::string> Draft::unknown_keys() const {
  std::vector<std::string> keys;
  for (const Entry& entry : entries_) {
    if (entry.value.text == kFillIn) keys.push_back(entry.key);
  }
  return keys;
}

std::string Draft::text() const {
  std::vector<std::string> comments{fmt::format("Written by tomonest init from {}.", origin)};
  if (!unknown_keys().empty()) {
    comments.emplace_back("The files do not tell everything: replace each placeholder below by your scan's value.");
  }
  for (const std::string& warning : warnings) comments.push_back("Note: " + warning);
  for (const std::string& note : notes) comments.push_back("Note: " + note);
  Document document;
  document.set("version", Node::number(kConfigVersion));
  for (const std::string& section : config_sections()) {
    for (const Entry& entry : entries_) {
      if (entry.key.starts_with(section + ".")) document.set(entry.key, entry.value);
    }
  }
  return document.root().to_yaml(comments, remarks_);
}

}  // namespace tomonest::io
