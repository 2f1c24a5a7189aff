#pragma once

#include <bitset>
#include <initializer_list>

namespace tomonest::motion {

/// The ways in which a scan may depart from its geometry. Each view has the first five for itself.
enum Freedom : int {
  kAcross,
  kUp,
  kTurn,
  kTip,
  /// The sample comes nearer to the source.
  kZoom,
  kAxis,
  kRoll,
  kCentralRow,
  kSlant,
  /// How much the perspective changes with a shift: 0 if it is the detector that moves, 1 for the stage, and more for
  /// the focal spot.
  kParallax,
  kFreedoms
};

inline constexpr int kViewFreedoms = kAxis;

using Freedoms = std::bitset<kFreedoms>;

constexpr Freedoms set_of(std::initializer_list<Freedom> some) {
  unsigned long long bits = 0;
  for (const Freedom freedom : some) bits |= 1U << freedom;
  return bits;
}

inline constexpr Freedoms kShifts = set_of({kAcross, kUp});
inline constexpr Freedoms kOfViews = set_of({kAcross, kUp, kTurn, kTip, kZoom});
inline constexpr Freedoms kOfDetector = set_of({kAxis, kRoll, kCentralRow, kSlant});

}  // namespace tomonest::motion
