#include <algorithm>

#include "reconstruction/estimation/motion/balance.hpp"
#include "reconstruction/estimation/motion/evidence.hpp"
#include "reconstruction/estimation/motion/search.hpp"
#include "reconstruction/estimation/motion/settling.hpp"

namespace tomonest::motion {
namespace {

bool is_worth_a_test(const BinnedScan& scan, const JointFit& fit, Freedom freedom) {
  constexpr double kLeastParallax = 0.25;
  const double least = std::max(scan.least_departure() / 4, kFaintest / 2 * fit.scene().pitch()[0]);
  return fit.size_of(freedom) > (freedom == kParallax ? kLeastParallax : least);
}

bool is_missed(const BinnedScan& scan, const Proof& proof, Freedom freedom, const Gain& gain) {
  // Any parallax is as plausible as none.
  if (freedom == kParallax) return gain.strength > 1;
  if (kShifts[freedom]) return gain.is_clear();
  return gain.is_strong() && ((proof.free & kOfViews).any() || proof.fit.size_of(freedom) > scan.least_departure());
}

/// Fits anew without each departure in turn, from the least likely on.
void drop_unproven(const BinnedScan& scan, Proof& proof) {
  for (const Freedom freedom : {kTip, kZoom, kTurn, kCentralRow, kSlant, kUp, kAcross, kParallax, kRoll, kAxis}) {
    if (!proof.free[freedom] || proof.proven[freedom]) continue;
    // Once anything else is proven, the fit knows the axis better than opposite rays do.
    if ((freedom == kAxis && proof.proven.any()) || (freedom == kRoll && proof.free[kTurn])) continue;
    const Freedoms others = Freedoms(proof.free).reset(freedom);
    Departures departures = proof.fit.departures();
    departures.clear(freedom);
    JointFit without = proof.fit;
    without.move_to(std::move(departures));
    if (is_worth_a_test(scan, proof.fit, freedom)) {
      settle(scan, without, others, 2);
      const Gain gain(without, proof.fit, proof.free);
      proof.strengths[freedom] = gain.strength;
      proof.proven[freedom] = is_missed(scan, proof, freedom, gain);
    }
    if (proof.proven[freedom]) continue;
    proof.fit = std::move(without);
    proof.free = others;
  }
}

/// A focal spot that stands to one side for much of the scan looks like an axis that is off the middle, on a slanted
/// detector. The two differ only by a turn of the volume. If the slant is just that one, the spot is the likelier
/// cause.
void prefer_square_detector(const BinnedScan& scan, Proof& proof) {
  if (!proof.proven[kSlant] || !proof.proven[kParallax] || !proof.free[kAxis] || !proof.free[kAcross]) return;
  const Setup& setup = scan.setup();
  const CircularGeometry& stated = setup.stated();
  Departures departures = proof.fit.departures();
  const Index columns = setup.detector().columns;
  const double offset =
      stated.axis_column_in(columns) + departures.of(kAxis, 0) - 0.5 * static_cast<double>(columns - 1);
  const double of_spot =
      degrees(departures.of(kParallax, 0) * offset * stated.pixel_width_mm / stated.source_to_detector_mm);
  if (3 * std::abs(departures.of(kSlant, 0) * setup.unit_of(kSlant) - of_spot) > std::abs(of_spot)) return;
  for (const Index view : proof.fit.view_numbers()) departures.of(kAcross, view) += offset;
  departures.of(kAxis, 0) -= offset;
  departures.clear(kSlant);
  proof.free.reset(kAxis).reset(kSlant);
  proof.proven.reset(kSlant);
  proof.fit.move_to(std::move(departures));
  settle(scan, proof.fit, proof.free, 2);
}

/// Returns what is left across, under the roll if that is proven.
Balance take_roll_of_layers(const BinnedScan& scan, Proof& proof, const Balance& unrolled) {
  constexpr double kErrorsOfRoll = 3;
  // A roll also moves mass from layer to layer, so it is found in steps.
  constexpr int kRollSteps = 6;
  const Setup& setup = scan.setup();
  JointFit rolled = proof.fit;
  std::optional<Balance> found = unrolled;
  for (int step = 0; found && step < kRollSteps; ++step) {
    Departures departures = rolled.departures();
    departures.of(kRoll, 0) += found->roll_deg / setup.unit_of(kRoll);
    rolled.move_to(std::move(departures));
    found = balance_of(setup, rolled);
  }
  if (!found) return unrolled;
  const double errors =
      rolled.size_of(kRoll) * setup.unit_of(kRoll) / std::hypot(found->roll_error_deg, found->roll_deg);
  if (!(errors > kErrorsOfRoll && rolled.size_of(kRoll) > scan.least_departure())) return unrolled;
  proof.proven.set(kRoll);
  proof.strengths[kRoll] = errors * errors;
  proof.fit = std::move(rolled);
  return *found;
}

void follow_centres_of_mass(const BinnedScan& scan, Proof& proof) {
  const Setup& setup = scan.setup();
  const std::optional<Balance> unrolled = balance_of(setup, proof.fit);
  if (!unrolled) return;
  const Series shifts = (scan.is_short_arc() ? take_roll_of_layers(scan, proof, *unrolled) : *unrolled).shifts;
  Departures departures = proof.fit.departures();
  const std::vector<Index> numbers = proof.fit.view_numbers();
  for (std::size_t i = 0; i < numbers.size(); ++i) departures.of(kAcross, numbers[i]) += shifts[i];
  setup.centre(departures, numbers, proof.free);
  const Series changes = series_of({0, std::ssize(numbers)}, [&](Index i) {
    return std::pow(departures.of(kAcross, numbers[i]) - proof.fit.departures().of(kAcross, numbers[i]) +
                        departures.of(kAxis, 0) - proof.fit.departures().of(kAxis, 0),
                    2);
  });
  // A fit that the centres bear out, as closely as these samples can, is better than one that starts again.
  if (!scan.is_short_arc() && std::sqrt(average(changes)) < kFaintest * proof.fit.scene().pitch()[0]) return;
  // The volume so far has taken in what was wrong.
  proof.fit = {setup, scan.field(), proof.fit.views(), std::move(departures), scan.observer()};
  settle(scan, proof.fit, proof.free, 3);
}

}  // namespace

void review(const BinnedScan& scan, Proof& proof) {
  drop_unproven(scan, proof);
  prefer_square_detector(scan, proof);
  if (scan.is_one_sided() && proof.proven[kAcross]) follow_centres_of_mass(scan, proof);
}

}  // namespace tomonest::motion
