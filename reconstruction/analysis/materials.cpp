#include "reconstruction/analysis/materials.hpp"

#include <algorithm>
#include <cmath>

namespace tomonest {
namespace {

constexpr std::array<double, 12> kTableKev{10, 15, 20, 30, 40, 50, 60, 80, 100, 150, 200, kMostKv};

struct MaterialData {
  double grams_per_cm3;
  std::array<double, kTableKev.size()> cm2_per_gram;
};

/// In the order of Material, after air. From Hubbell and Seltzer's tables (NIST, 1995).
constexpr std::array<MaterialData, 6> kMaterials{{
    {1.00, {5.329, 1.673, 0.8096, 0.3756, 0.2683, 0.2269, 0.2059, 0.1837, 0.1707, 0.1505, 0.1370, 0.1186}},
    {1.19, {3.357, 1.101, 0.5714, 0.3032, 0.2350, 0.2074, 0.1924, 0.1751, 0.1641, 0.1456, 0.1328, 0.1152}},
    {2.70, {26.23, 7.955, 3.441, 1.128, 0.5685, 0.3681, 0.2778, 0.2018, 0.1704, 0.1378, 0.1223, 0.1042}},
    {4.51, {110.7, 35.87, 15.85, 4.972, 2.214, 1.213, 0.7661, 0.4052, 0.2721, 0.1649, 0.1314, 0.1043}},
    {7.87, {170.6, 57.08, 25.68, 8.176, 3.629, 1.958, 1.205, 0.5952, 0.3717, 0.1964, 0.1460, 0.1099}},
    {8.96, {215.9, 74.05, 33.79, 10.92, 4.862, 2.613, 1.593, 0.7630, 0.4584, 0.2217, 0.1559, 0.1119}},
}};

}  // namespace

double attenuation_of(Material material, double kev) {
  if (material == Material::air) return 0;
  const auto& [density, table] = kMaterials[static_cast<std::size_t>(material) - 1];
  const auto below = std::upper_bound(kTableKev.begin() + 1, kTableKev.end() - 1, kev) - kTableKev.begin() - 1;
  const double share = std::log(kev / kTableKev[below]) / std::log(kTableKev[below + 1] / kTableKev[below]);
  return density * table[below] * std::pow(table[below + 1] / table[below], share) / 10;
}

std::vector<EnergyBin> spectrum_of(const Tube& tube) {
  constexpr int kBins = 16;
  // Attenuation changes fastest at low energies, so a bin's width grows with its energy.
  const double ratio = std::pow(tube.kv / kTableKev[0], 1.0 / kBins);
  std::vector<EnergyBin> bins;
  double total = 0;
  for (int i = 0; i < kBins; ++i) {
    const double kev = kTableKev[0] * std::pow(ratio, i + 0.5);
    const double passed = std::exp(-tube.filter_mm * attenuation_of(Material::aluminium, kev));
    bins.push_back({.kev = kev, .share = (tube.kv - kev) * kev * passed});
    total += bins.back().share;
  }
  for (EnergyBin& bin : bins) bin.share /= total;
  return bins;
}

}  // namespace tomonest
