#include "reconstruction/estimation/beam/faults.hpp"
#include "reconstruction/estimation/cures/steps.hpp"

namespace tomonest {

std::string cure_beam(Trial& trial) {
  const Request& request = trial.request();
  beam::Question question = beam::question_in(request.corrections);
  // Fringes are inconsistent too, and phase retrieval is for one energy.
  const auto is_left_to_find = [&](const std::string& key) {
    return trial.scan().value_of(key).empty() && key != trial.held_key() && !request.corrections.paganin;
  };
  if (is_left_to_find("corrections.beam_hardening")) question.curve = CurveSearch::automatic;
  question.metal = question.metal || is_left_to_find("corrections.metal");
  const beam::Faults faults =
      beam::find_faults(trial.prepared(), request.settings.redundancy, question, trial.observer());
  for (const Cure& cure : faults.cures) trial = trial.changed_by(cure).value_or(trial);
  return faults.advice;
}

}  // namespace tomonest
