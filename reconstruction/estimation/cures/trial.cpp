#include "reconstruction/estimation/cures/trial.hpp"

#include <algorithm>
#include <cmath>

#include "reconstruction/core/error.hpp"
#include "reconstruction/views/field_of_view.hpp"

namespace tomonest {
namespace {

/// Both are lists in YAML. The first may be a single item, or absent.
std::string joined_lists(const std::string& first, const std::string& second) {
  if (first.empty()) return second;
  return "[" + (first.starts_with('[') ? first.substr(1, first.size() - 2) : first) + ", " + second.substr(1);
}

/// The user's numbers stay, and only their sign or their unit changes.
bool only_rereads(const Cure& cure) {
  return cure.kind == Fault::radians || cure.kind == Fault::sense || cure.kind == Fault::tilt;
}

bool is_open_in(const ConfiguredScan& scan, const std::string& key) {
  const std::string value = scan.value_of(key);
  return value.empty() || value == "auto";
}

/// Of the axis, an inspection needs to know only roughly where it is.
bool hardly_moves_axis(const Scan& before, const Scan& after) {
  constexpr double kShareOfWidth = 0.01;
  const Index row = before.rows / 2;
  return std::abs(axis_line_of(after).at(row) - axis_line_of(before).at(row)) <
         kShareOfWidth * static_cast<double>(before.columns);
}

}  // namespace

bool leaves_frames_out(const Cure& cure) { return cure.keys[0].first.find(".skip") != std::string::npos; }

Trial::Trial(const ConfiguredScan& scan, const std::string& held_key, const Observer& observer)
    : given_(&scan), state_(std::make_shared<State>()), held_key_(&held_key), observer_(&observer) {
  state_->scan = {std::shared_ptr<void>(), &scan};
}

bool Trial::follows_an_orbit() const { return has_orbit(request().scan, request().corrections); }

const PreparedScan& Trial::prepared() const {
  if (!state_->prepared) state_->prepared.emplace(scan().views(), request().scan, request().corrections, observer());
  return *state_->prepared;
}

const Inspection& Trial::inspection() const {
  if (!state_->inspection) state_->inspection = inspect(prepared(), observer());
  return *state_->inspection;
}

bool Trial::finds(Fault kind) const { return std::ranges::count(inspection().findings, kind, &Finding::kind) > 0; }

const AxisFinder& Trial::axis_finder() const {
  if (!state_->finder) state_->finder.emplace(prepared(), *scan().circular, kQuickSampling, observer());
  return *state_->finder;
}

const AxisEstimate& Trial::axis() const {
  if (!state_->axis) state_->axis = axis_finder().find({});
  return *state_->axis;
}

const beam::Evidence& Trial::beam_evidence(beam::Question question) const {
  if (!state_->beam || state_->beam->question != question)
    state_->beam = beam::gather_evidence(prepared(), request().settings.redundancy, question, observer());
  return *state_->beam;
}

bool Trial::is_open(const std::string& key) const { return is_open_in(scan(), key); }
bool Trial::was_open(const std::string& key) const { return is_open_in(*given_, key); }

std::optional<Trial> Trial::with(Cure cure) const {
  for (auto& [key, value] : cure.keys) {
    if (key == *held_key_) return std::nullopt;
    // A list of frames to skip grows, unless it is stated to be empty.
    if (leaves_frames_out(cure) ? scan().value_of(key) == "[]" : !is_open(key) && !only_rereads(cure))
      return std::nullopt;
    if (leaves_frames_out(cure)) value = joined_lists(scan().value_of(key), value);
  }
  return changed_by(std::move(cure));
}

std::optional<Trial> Trial::changed_by(Cure cure) const {
  Trial cured = *this;
  cured.state_ = std::make_shared<State>();
  try {
    cured.state_->scan = scan().with(cure.keys);
    lay_out(cured.request().corrections, cured.scan().views().shape());
  } catch (const InputError&) {
    return std::nullopt;
  }
  if (follows_an_orbit() && !cured.follows_an_orbit()) return std::nullopt;
  if ((cure.kind == Fault::axis || cure.kind == Fault::roll) && hardly_moves_axis(request().scan, cured.request().scan))
    cured.state_->inspection = state_->inspection;
  // The beam is judged before stripes are removed.
  if (cure.kind == Fault::rings) cured.state_->beam = state_->beam;
  cured.cures_.push_back(std::move(cure));
  return cured;
}

bool Trial::take(const Cure& cure) {
  std::optional<Trial> cured = with(cure);
  if (cured) *this = std::move(*cured);
  return cured.has_value();
}

void Trial::withdraw(Fault kind) {
  Cure undoing = *std::ranges::find(cures_, kind, &Cure::kind);
  for (auto& [key, value] : undoing.keys) value = "null";
  if (std::optional<Trial> undone = changed_by(undoing)) {
    *this = std::move(*undone);
    std::erase_if(cures_, [&](const Cure& cure) { return cure.kind == kind; });
  }
}

bool Trial::revise(const Cure& cure) {
  const auto may_set = [&](const auto& entry) { return entry.first != *held_key_ && was_open(entry.first); };
  std::optional<Trial> cured = std::ranges::all_of(cure.keys, may_set) ? changed_by(cure) : std::nullopt;
  if (!cured) return false;
  *this = std::move(*cured);
  const auto earlier = std::ranges::find(cures_, cure.kind, &Cure::kind);
  if (earlier + 1 != cures_.end()) cures_.erase(earlier);
  return true;
}

}  // namespace tomonest
