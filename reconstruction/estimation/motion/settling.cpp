#include "reconstruction/estimation/motion/settling.hpp"

#include <algorithm>

namespace tomonest::motion {

Prior near_rest(const BinnedScan& scan, const JointFit& fit) {
  // In degrees.
  constexpr double kUsualRoll = 10;
  constexpr double kUsualSlant = 5;
  const Setup& setup = scan.setup();
  std::array<double, kFreedoms> spreads{};
  for (const Freedom own : {kAcross, kUp, kTurn, kTip, kZoom})
    spreads[own] = std::max(fit.size_of(own), fit.scene().pitch()[0] / 2);
  spreads[kAxis] = static_cast<double>(setup.detector().columns) / 4;
  spreads[kRoll] = kUsualRoll / setup.unit_of(kRoll);
  spreads[kCentralRow] = static_cast<double>(setup.detector().rows) / 4 / setup.unit_of(kCentralRow);
  spreads[kSlant] = kUsualSlant / setup.unit_of(kSlant);
  spreads[kParallax] = 1;
  return {[spreads](Index view, const Departures& departures) {
    Beliefs beliefs;
    for (int i = 0; i < kFreedoms; ++i)
      beliefs[i] = {(i == kParallax ? 1 : 0) - departures.of(static_cast<Freedom>(i), view), spreads[i]};
    return beliefs;
  }};
}

void settle(const BinnedScan& scan, JointFit& fit, Freedoms free, int rounds) {
  // Of conjugate gradients. With more, a scan of few views leaves the range in which the step is linear.
  constexpr int kPassesInRound = 6;
  // In samples.
  constexpr double kStill = 0.01;
  for (int round = 0; round < rounds; ++round) {
    const double step = fit.improve(free, near_rest(scan, fit), kPassesInRound);
    if (step < kStill * fit.scene().pitch()[0]) return;
  }
}

}  // namespace tomonest::motion
