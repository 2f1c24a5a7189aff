#pragma once

#include <array>
#include <vector>

#include "reconstruction/core/text.hpp"

namespace tomonest {

enum class Material { air, water, acrylic, aluminium, titanium, iron, copper };
constexpr auto names_of(Material) {
  return std::array{"air", "water", "acrylic", "aluminium", "titanium", "iron", "copper"};
}

/// A shape's attenuation is stated for this energy.
inline constexpr double kReferenceKev = 60;
inline constexpr double kLeastKv = 20;
inline constexpr double kMostKv = 300;

/// In 1/mm, from 10 keV to `kMostKv`. Air counts as a vacuum.
double attenuation_of(Material material, double kev = kReferenceKev);

/// An X-ray tube, seen by a detector that sums the energy of all photons.
struct Tube {
  double kv = 120;
  /// Of aluminium.
  double filter_mm = 1;
};

struct EnergyBin {
  double kev = 0;
  /// Of the signal in air.
  double share = 0;
};

/// By Kramers' law, with no characteristic lines.
std::vector<EnergyBin> spectrum_of(const Tube& tube);

}  // namespace tomonest
