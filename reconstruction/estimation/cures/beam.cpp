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
  beam::Question question = question_of_beam(trial);
  if (question.curve == CurveSearch::none) return trial;
  // The user's word is for the geometry as it will be in the end.
  question.curve = CurveSearch::automatic;
  const Cures& cures = trial.beam_evidence(question).curve.cures;
  return cures.empty() ? trial : trial.changed_by(cures[0]).value_or(trial);
}

std::string cure_beam(Trial& trial) {
  const beam::Faults faults =
      beam::faults_in(trial.beam_evidence(question_of_beam(trial)), trial.prepared(), trial.observer());
  for (const Cure& cure : faults.cures) trial = trial.changed_by(cure).value_or(trial);
  return faults.advice;
}

}  // namespace tomonest
