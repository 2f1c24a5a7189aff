#include <algorithm>
#include <cmath>

#include "reconstruction/estimation/cures/steps.hpp"
#include "reconstruction/estimation/inspection/evidence.hpp"
#include "reconstruction/views/correction/host_pass.hpp"

namespace tomonest {
namespace {

/// A smaller change of the beam leaves no visible ring.
constexpr double kLeastDrift = 0.002;
constexpr Index kFlatRows = 16;

/// The most that a group of flats departs from the mean of all, beyond its noise: as an RMS over the pixels.
double drift_of_groups(const Calibration& calibration) {
  // Noise is unrelated from a pixel to the next but one, and a beam's pattern is not.
  constexpr Index kApart = 2;
  const PixelRegion crop = calibration.crop();
  const Index pixels = calibration.layout.drift_pitch;
  double most = 0;
  for (Index first = 0; first < std::ssize(calibration.drift); first += pixels) {
    Series products;
    for (const Index row : spread_views(crop.rows.size(), 4 * kFlatRows)) {
      const float* shares = &calibration.drift[first + (crop.rows.begin + row) * calibration.layout.pitch];
      for (Index c = crop.columns.begin; c + kApart < crop.columns.end; ++c) {
        const double product = std::log(shares[c]) * std::log(shares[c + kApart]);
        if (std::isfinite(product)) products.push_back(product);
      }
    }
    most = std::max(most, average(products) - kSigmas * spread(products) / std::sqrt(products.size() + 1));
  }
  return std::sqrt(most);
}

/// The mean size of the line integrals' second differences, at a few scales. A flat that does not fit its view adds to
/// it.
double roughness_of(const PreparedScan& scan) {
  const PixelRules rules = scan.calibration().host_rules();
  const std::vector<Index> views = spread_views(scan.full().view_count(), 2 * kFlatRows);
  Series sums(views.size());
  for_each_view(scan.source(), views, rules.raw_rows({0, rules.rows}), [&](Index i, const RawRows& raw) {
    std::vector<float> values(rules.columns);
    int repairs = 0;
    for (const Index row : spread_views(rules.rows, kFlatRows)) {
      raw.through(rules).line_integrals(static_cast<int>(row), values.data(), repairs);
      for (const int lag : {2, 4, 8}) {
        for (int c = lag; c + lag < rules.columns; ++c)
          sums[i] += std::abs(values[c - lag] - 2 * values[c] + values[c + lag]);
      }
    }
  });
  return average(sums);
}

}  // namespace

void cure_drifting_flats(Trial& trial) {
  if (trial.scan().flat_times == FlatTimes::once) return;
  Cure cure{
      .kind = Fault::drifting_flats,
      .keys = {{"projections.flats_over_time", "interpolate"}},
      .message =
          "the beam changes from one group of flats to the next, so each view gets a flat between those around it"};
  const std::optional<Trial> cured = trial.with(std::move(cure));
  if (!cured || drift_of_groups(cured->prepared().calibration()) < kLeastDrift) return;
  const auto count = [](const Trial& of) {
    return std::ranges::count(of.inspection().findings, true, &Finding::spoils);
  };
  if (count(*cured) > count(trial)) return;
  if (trial.scan().flat_times == FlatTimes::known || count(*cured) < count(trial) ||
      roughness_of(cured->prepared()) < roughness_of(trial.prepared()))
    trial = *cured;
}

}  // namespace tomonest
