#include "reconstruction/estimation/beam/faults.hpp"
#include "reconstruction/estimation/cures/steps.hpp"

namespace tomonest {
namespace {

beam::Question question_of_beam(const Trial& trial) {
  const Corrections& corrections = trial.request().corrections;
  beam::Question question = beam::question_in(corrections);
  // Fringes are inconsistent too, and phase retrieval is for one energy.
  const auto is_left_to_find = [&](const std::string& key) {
    return trial.scan().value_of(key).empty() && !corrections.paganin;
  };
  if (is_left_to_find("corrections.beam_hardening")) question.curve = CurveSearch::automatic;
  question.metal = question.metal || is_left_to_find("corrections.metal");
  return question;
}

}  // namespace

Trial without_hardening(const Trial& trial) {
  if (question_of_beam(trial).curve == CurveSearch::none || trial.curve().cures.empty()) return trial;
  return trial.changed_by(trial.curve().cures[0]).value_or(trial);
}

std::string cure_beam(Trial& trial) {
  const beam::Question question = question_of_beam(trial);
  const PreparedScan& scan = trial.prepared();
  const Redundancy redundancy = trial.request().settings.redundancy;
  beam::Faults curve = question.curve == CurveSearch::automatic
                           ? trial.curve()
                           : beam::find_curve(scan, redundancy, question.curve, trial.observer());
  const beam::Faults faults = beam::with_metal(std::move(curve), scan, redundancy, question, trial.observer());
  for (const Cure& cure : faults.cures) trial = trial.changed_by(cure).value_or(trial);
  return faults.advice;
}

}  // namespace tomonest
